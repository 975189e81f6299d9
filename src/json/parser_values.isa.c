/* The walk over one record and its schema together. Each function takes the start of a value and
 * returns its end, or NULL if the text is not JSON; the caller then rolls the row back. */
#include "base/memory.h"
#include "json/coerce.h"
#include "json/cursor.h"
#include "json/parser_state.h"

static const uint8_t *pass_over(parser *ps, plan_node *n, const uint8_t *p);
static const uint8_t *parse_array(parser *ps, plan_node *n, const uint8_t *p, size_t slot);
static const uint8_t *parse_map(parser *ps, plan_node *n, const uint8_t *p, size_t slot);

static void refuse(parser *ps, const plan_node *n, const char *why) {
    ps->refusal = why;
    ps->refused = n->column->type;
}

/* OpenX makes a lone value an array of one, and fills a struct from an array by position. */
static bool reshape_for_openx(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    if (n->op == OP_ARRAY) {
        size_t end = column_elements(n->column);
        if (*p == '"' && p[1] == '"')
            return true;
        column_reserve(n->element->column, end + 1);
        ISA(parse_any_value)(ps, n->element, p, end);
        COLUMN_PUT(n->column, slot, uint32_t, (uint32_t)end + 1);
        return true;
    }
    if (n->op != OP_STRUCT || *p != '[')
        return false;
    const field *type = n->column->type;
    n->column->present[slot] = 1;
    for (json_cursor c = cursor_open(p); cursor_next(&c) && c.index < type->child_count;) {
        plan_node *child = plan_find(&ps->plan, n, field_key(&type->children[c.index]));
        /* Two fields may have been mapped to one key. */
        if (!child->column->present[slot])
            ISA(parse_any_value)(ps, child, c.value, slot);
        c.value = skip_value(c.value, 0);
    }
    return true;
}

/* Any value that the short cuts below do not take. */
static NOINLINE const uint8_t *parse_unusual(parser *ps, plan_node *n, const uint8_t *p,
                                             size_t slot) {
    json_value value = {.kind = *p == '{' ? JSON_OBJECT : JSON_ARRAY};
    const uint8_t *end = (*p | 0x20) == '{' ? skip_value(p, n->depth) : scan_scalar(p, &value.kind);
    if (!end || n->ignores_strays)
        return end;
    if (value.kind == JSON_NULL) {
        ps->met_unknown_null |= n->op == OP_UNKNOWN;
        return end;
    }
    if (n->op != OP_UNKNOWN) {
        value.text =
            value.kind == JSON_STRING ? span_between(p + 1, end - 1) : span_between(p, end);
        if (value.kind == JSON_STRING && memchr(p, '\\', (size_t)(end - p)))
            value.text = parser_unescape_string(ps, value.text);
    }
    if (n->op == OP_UNKNOWN) {
        ps->totals.dropped_keys += ps->options.serde.kind != SERDE_NONE;
        parser_add_misfit(ps, p);
    } else if (n->rules) {
        if (!(n->rules == SERDE_OPENX && reshape_for_openx(ps, n, p, slot)) &&
            !serde_coerce(&ps->options.serde, n->column, slot, value, &ps->batch.text))
            refuse(ps, n, "a value does not match the type of");
    } else if (coerce_value(n->column, slot, value, ps->options.timezone, &ps->batch.text) !=
               FIT_EXACT) {
        parser_add_misfit(ps, p);
    }
    return end;
}

/* Copies at least one register's worth of a string's text, without its escapes. False at what ends
 * the string. All escapes come from one mask, so that none waits for a load after the one before.
 */
ALWAYS_INLINE bool unescape_block(const uint8_t **at, buf *text, uint64_t *half_pairs) {
    const uint8_t *block = *at, *p = block;
    uint8_t *to = buf_reserve(text, 2 * SIMD_BYTES + LONGEST_ESCAPE);
    bool is_open = true;
    for (uint64_t stops = simd_text_stops(simd_load(p)); is_open && p < block + SIMD_BYTES;) {
        uint64_t ahead = stops >> (p - block);
        const uint8_t *stop = ahead ? p + __builtin_ctzll(ahead) : block + SIMD_BYTES;
        to = (uint8_t *)memcpy(to, p, SIMD_BYTES) + (stop - p);
        p = stop;
        if (ahead && (is_open = *p == '\\' && escape_length(p)))
            to = unescape_one(&p, p + LONGEST_ESCAPE, to, half_pairs);
    }
    text->len = (size_t)(to - text->ptr);
    *at = p;
    return is_open;
}

/* Checks and copies in one walk, since every walk would mispredict the same escapes. */
static NOINLINE const uint8_t *parse_escaped_string(parser *ps, column *c, const uint8_t *p,
                                                    size_t slot) {
    ps->unescaped.len = 0;
    for (p++; unescape_block(&p, &ps->unescaped, &ps->totals.half_pairs);)
        continue;
    if (*p != '"')
        return NULL;
    COLUMN_PUT(c, slot, span, arena_copy(&ps->batch.text, buf_span(&ps->unescaped)));
    return p + 1;
}

/* A number of up to 19 digits with no exponent, bare or quoted. */
typedef struct {
    const uint8_t *end;
    uint64_t digits;
    size_t decimals;
    bool is_negative;
} short_number;

ALWAYS_INLINE bool read_short_number(const parser *ps, const plan_node *n, const uint8_t *p,
                                     bool allows_point, short_number *out) {
    bool is_quoted = *p == '"';
    if (is_quoted) {
        if (UNLIKELY(!n->takes_quoted))
            return false;
        p++;
        /* Keeps this a branch: the next load must not wait for the test above. */
        __asm__ volatile("");
    }
    bool is_negative = *p == '-', has_point = false;
    uint64_t others = ~(uint64_t)(marks_digits(&ps->marks, p) | is_negative);
    size_t whole_end = (size_t)__builtin_ctzll(others), len = whole_end;
    if (allows_point) {
        has_point = p[whole_end] == '.';
        len = (size_t)__builtin_ctzll(others & (others - has_point));
    }
    size_t whole = whole_end - is_negative, decimals = len - whole_end - has_point;
    bool ends_well = is_quoted ? p[len] == '"' : (p[len] | 0x20) != 'e' && p[len] != '.';
    if (UNLIKELY(!ends_well || whole == 0 || whole + decimals > 19 || decimals < has_point ||
                 ((p[is_negative] == '0') & (whole > 1))))
        return false;
    *out = (short_number){p + len + is_quoted,
                          digits_value(p + len, whole + decimals, has_point, decimals), decimals,
                          is_negative};
    return true;
}

ALWAYS_INLINE const uint8_t *parse_value(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    column *c = n->column;
    short_number number;
    switch ((plan_op)n->op) {
    case OP_STRING: {
        if (UNLIKELY(*p != '"'))
            break;
        const uint8_t *stop = marks_next_stop(&ps->marks, p + 1);
        if (UNLIKELY(*stop != '"'))
            return parse_escaped_string(ps, c, p, slot);
        COLUMN_PUT(c, slot, span, span_between(p + 1, stop));
        return stop + 1;
    }
    case OP_BIGINT:
    case OP_SMALL_INTEGER: {
        if (UNLIKELY(!read_short_number(ps, n, p, false, &number) || number.digits > n->max))
            break;
        int64_t sign = -(int64_t)number.is_negative, value = ((int64_t)number.digits ^ sign) - sign;
        if (n->op == OP_BIGINT)
            COLUMN_PUT(c, slot, int64_t, value);
        else
            COLUMN_PUT(c, slot, int32_t, (int32_t)value);
        return number.end;
    }
    case OP_DOUBLE: {
        if (UNLIKELY(!read_short_number(ps, n, p, true, &number) ||
                     (number.digits >> 53 && !number.decimals)))
            break;
        double magnitude = decimal_to_double(number.digits, (unsigned)number.decimals);
        COLUMN_PUT(c, slot, uint64_t, load64(&magnitude) | (uint64_t)number.is_negative << 63);
        return number.end;
    }
    case OP_BOOLEAN: {
        bool is_false = *p == 'f';
        if (UNLIKELY(load32(p + is_false) != load32(&"truealse"[4 * (size_t)is_false])))
            break;
        COLUMN_PUT(c, slot, uint8_t, !is_false);
        return p + 4 + is_false;
    }
    case OP_TIMESTAMP: {
        int64_t micros;
        if (n->takes_quoted && !n->rules && read_short_number(ps, n, p, false, &number) &&
            !number.is_negative &&
            whole_epoch_to_timestamp(number.digits, c->type->epoch, &micros)) {
            COLUMN_PUT(c, slot, int64_t, micros);
            return number.end;
        }
        if (*p != '"')
            break;
        const uint8_t *stop = marks_next_stop(&ps->marks, p + 1);
        if (*stop != '"' || !rfc3339_to_timestamp(span_between(p + 1, stop), &micros))
            break;
        COLUMN_PUT(c, slot, int64_t, micros);
        return stop + 1;
    }
    case OP_STRUCT:
        if (LIKELY(*p == '{'))
            return ISA(parse_object)(ps, n, p, slot);
        break;
    case OP_PAIRS:
        if (LIKELY(*p == '['))
            return ISA(parse_pairs)(ps, n, p, slot);
        if (*p == '{')
            return ISA(parse_object)(ps, n, p, slot);
        break;
    case OP_POSITIONS:
        if (LIKELY(*p == '['))
            return ISA(parse_positions)(ps, n, p, slot);
        break;
    case OP_ARRAY:
        if (LIKELY(*p == '['))
            return parse_array(ps, n, p, slot);
        break;
    case OP_MAP:
        if (LIKELY(*p == '{'))
            return parse_map(ps, n, p, slot);
        break;
    case OP_COERCE:
        break;
    case OP_UNKNOWN:
        return parse_unusual(ps, n, p, slot);
    case OP_ABSENT:
        return ISA(parse_absent)(ps, n, p);
    case OP_SKIP:
        return pass_over(ps, n, p);
    default:
        __builtin_unreachable();
    }
    if (is_null(p))
        return p + 4;
    /* A hint may have matched with more white space still to come. */
    if (is_white_space(*p))
        return ISA(parse_any_value)(ps, n, skip_space(p), slot);
    return parse_unusual(ps, n, p, slot);
}

const uint8_t *ISA(parse_any_value)(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    n->value_start = p;
    return parse_value(ps, n, p, slot);
}

ALWAYS_INLINE bool hint_matches(const plan_hint *hint, const uint8_t *p) {
    uint64_t same = simd_same(simd_load(p), simd_load(hint->text));
    for (size_t i = SIMD_BYTES; i < sizeof hint->text && UNLIKELY(i < hint->len); i += SIMD_BYTES)
        same |= simd_same(simd_load(p + i), simd_load(hint->text + i)) << i % 64;
    return !(hint->mask & ~same);
}

typedef struct {
    const uint8_t *value; /* or the object's end; NULL if the text is broken */
    plan_node *child;
} member;

/* Reads from after `{` or a value to the next value, when no hint matched. */
static NOINLINE member read_member(parser *ps, plan_node *n, plan_hint *hints,
                                   const uint8_t *start) {
    const uint8_t *p = skip_space(start);
    member next = {p + 1, NULL};
    if (*p != '}') {
        span key;
        bool has_escapes;
        if (hints != n->first && *p != ',')
            return (member){0};
        next.value = scan_key(hints == n->first ? p : skip_space(p + 1), &key, &has_escapes);
        if (!next.value)
            return next;
        next.child = plan_meet(&ps->plan, n, has_escapes ? parser_unescape_key(ps, key) : key);
    }
    plan_learn(n, hints, span_between(start, next.value), next.child);
    return next;
}

ALWAYS_INLINE member next_member(parser *ps, plan_node *n, plan_hint *hints, const uint8_t *p) {
    if (LIKELY(hint_matches(&hints[0], p)))
        return (member){p + hints[0].len, hints[0].child};
    if (hint_matches(&hints[1], p))
        return (member){p + hints[1].len, hints[1].child};
    if (hint_matches(&hints[2], p))
        return (member){p + hints[2].len, hints[2].child};
    return read_member(ps, n, hints, p);
}

static const uint8_t *pass_over_object(parser *ps, plan_node *n, const uint8_t *p);
static const uint8_t *pass_over_array(parser *ps, plan_node *n, const uint8_t *p);

/* Checks a value that is not wanted. Hints make that faster than skip_value. */
ALWAYS_INLINE const uint8_t *pass_over_value(parser *ps, plan_node *n, const uint8_t *p) {
    json_kind kind;
    if (*p == '"')
        return scan_scalar(p, &kind);
    if (*p == '{')
        return pass_over_object(ps, n, p);
    if (*p == '[')
        return pass_over_array(ps, n, p);
    const uint8_t *end = scan_scalar(p, &kind);
    return LIKELY(end || !is_white_space(*p)) ? end : skip_value(skip_space(p), n->depth);
}

static NOINLINE const uint8_t *pass_over(parser *ps, plan_node *n, const uint8_t *p) {
    return pass_over_value(ps, n, p);
}

static const uint8_t *pass_over_object(parser *ps, plan_node *n, const uint8_t *p) {
    /* Keys that there was no room to remember are data, and hints would only miss. */
    if (UNLIKELY(n->keys.overflow || n->depth >= MAX_DEPTH ||
                 !(n->keys.exact.count | ps->plan.skipped_left)))
        return skip_value(p, n->depth);
    p++;
    for (plan_hint *hints = n->first;;) {
        member next = next_member(ps, n, hints, p);
        if (!next.child)
            return next.value;
        if (UNLIKELY(!(p = pass_over_value(ps, next.child, next.value))))
            return NULL;
        hints = next.child->after;
    }
}

static const uint8_t *pass_over_array(parser *ps, plan_node *n, const uint8_t *p) {
    if (UNLIKELY(!n->element)) {
        if (n->depth < MAX_DEPTH)
            plan_add_skipped_element(&ps->plan, n);
        return skip_value(p, n->depth);
    }
    p = skip_space(p + 1);
    for (bool is_closed = *p == ']'; !is_closed;) {
        if (UNLIKELY(!(p = pass_over_value(ps, n->element, p))))
            return NULL;
        p = next_element(p, ']', &is_closed);
    }
    return p ? p + 1 : NULL;
}

/* The last value wins, and the one before it goes to _extra. */
static COLD void drop_earlier_value(parser *ps, plan_node *child, size_t slot) {
    column_roll_back(child->column, slot, slot + 1);
    if (child->how && child->how->is_partial) {
        if (!child->absent)
            child->absent = plan_add_absent(&ps->plan, child->how, child->depth);
        ISA(parse_absent)(ps, child->absent, child->value_start);
    } else {
        parser_add_misfit(ps, child->value_start);
    }
    if (child->rules == SERDE_OPENX)
        refuse(ps, child, "an object repeats the key of");
}

ALWAYS_INLINE const uint8_t *parse_members(parser *ps, plan_node *n, const uint8_t *p,
                                           size_t slot) {
    n->column->present[slot] = 1;
    p++;
    for (plan_hint *hints = n->first;;) {
        member next = next_member(ps, n, hints, p);
        plan_node *child = next.child;
        p = next.value;
        if (!child)
            return p;
        if (UNLIKELY(child->op >= OP_UNKNOWN))
            p = skip_space(p);
        else if (UNLIKELY(child->column->present[slot]))
            drop_earlier_value(ps, child, slot);
        child->value_start = p;
        p = parse_value(ps, child, p, slot);
        if (UNLIKELY(!p))
            return NULL;
        hints = child->after;
    }
}

const uint8_t *ISA(parse_object)(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    return parse_members(ps, n, p, slot);
}

const uint8_t *ISA(parse_record)(parser *ps, const uint8_t *p, size_t row) {
    for (size_t i = 0; i < ps->options.tap_count; i++)
        for (size_t j = 0; j < ps->taps[i].field_count; j++)
            ps->taps[i].fields[j]->value_start = NULL;
    return parse_members(ps, ps->plan.root, p, row);
}

static const uint8_t *parse_array(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    plan_node *element = n->element;
    size_t end = column_elements(n->column);
    p = skip_space(p + 1);
    for (bool is_closed = *p == ']'; !is_closed;) {
        if (UNLIKELY(end >= element->column->capacity) && !parser_grow(ps, n, end))
            p = NULL;
        else if (element->op == OP_STRUCT && LIKELY(*p == '{'))
            p = parse_members(ps, element, p, end++);
        else
            p = parse_value(ps, element, p, end++);
        if (UNLIKELY(!p))
            break;
        p = next_element(p, ']', &is_closed);
    }
    COLUMN_PUT(n->column, slot, uint32_t, (uint32_t)end);
    return p ? p + 1 : NULL;
}

static void lower_last_text(parser *ps, column *c, size_t slot) {
    if (c->type->kind != TYPE_STRING || !c->present[slot])
        return;
    span *text = (span *)c->values + c->count - 1;
    uint8_t *lower = arena_reserve(&ps->batch.text, text->len);
    for (size_t i = 0; i < text->len; i++)
        lower[i] = ascii_lower(text->ptr[i]);
    *text = arena_commit(&ps->batch.text, text->len);
}

/* Parses a map's key into its slot, and returns where the value starts. */
static const uint8_t *parse_map_key(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    if (*p != '"' || (slot >= n->element->column->capacity && !parser_grow(ps, n, slot)))
        return NULL;
    size_t misfit_count = ps->misfit_count;
    p = parse_value(ps, n->map_key, p, slot);
    if (ps->misfit_count != misfit_count)
        column_roll_back(n->map_key->column, slot, slot + 1);
    ps->misfit_count = misfit_count;
    if (n->rules == SERDE_OPENX && !ps->options.serde.is_case_sensitive)
        lower_last_text(ps, n->map_key->column, slot);
    return p && *(p = skip_space(p)) == ':' ? skip_space(p + 1) : NULL;
}

/* Numbers the key just parsed among this map's distinct keys. */
static size_t number_map_key(plan_node *n) {
    const column *keys = n->map_key->column;
    size_t width = value_width(keys->type->kind);
    const uint8_t *value = (const uint8_t *)keys->values + (keys->count - 1) * width;
    bool is_text = keys->type->kind == TYPE_STRING || keys->type->kind == TYPE_BINARY;
    return names_add(&n->keys.exact, is_text ? *(const span *)value : (span){value, width});
}

/* For each distinct key of the map, where its last value starts. */
static const uint8_t **find_last_values(parser *ps, plan_node *n, const uint8_t *p) {
    const uint8_t **last = NULL;
    size_t count = 0, slot = column_elements(n->column);
    uint64_t half_pairs = ps->totals.half_pairs;
    for (bool is_closed = *p == '}'; !is_closed;) {
        p = parse_map_key(ps, n, p, slot);
        if (slot < n->map_key->column->capacity && n->map_key->column->present[slot]) {
            size_t number = number_map_key(n);
            *(number < count ? &last[number] : PUSH(last, count)) = p;
            column_roll_back(n->map_key->column, slot, slot + 1);
        }
        if (!p || !(p = skip_value(p, n->element->depth)))
            break;
        p = next_element(p, '}', &is_closed);
    }
    ps->totals.half_pairs = half_pairs;
    return last;
}

/* With `last_values`, the entries that they do not name go to _extra. Without, a repeated key sets
 * `has_repeats` and ends the walk. */
static const uint8_t *parse_entries(parser *ps, plan_node *n, const uint8_t *p, size_t slot,
                                    const uint8_t *const *last_values) {
    column *keys = n->map_key->column;
    size_t first = column_elements(n->column), end = first;
    for (bool is_closed = *p == '}'; !is_closed;) {
        p = parse_map_key(ps, n, p, end);
        bool is_kept = end < keys->capacity && keys->present[end];
        if (is_kept) {
            size_t number = number_map_key(n);
            is_kept = last_values ? last_values[number] == p : number == end - first;
            if (!is_kept || !p)
                column_roll_back(keys, end, end + 1);
            if (!is_kept && !last_values) {
                n->has_repeats = true;
                break;
            }
        }
        if (!p)
            break;
        if (!is_kept && n->rules == SERDE_OPENX)
            refuse(ps, n, "a key is repeated in, or does not suit, the map");
        if (!is_kept && !is_null(p))
            parser_add_misfit(ps, p);
        p = is_kept ? ISA(parse_any_value)(ps, n->element, p, end++)
                    : skip_value(p, n->element->depth);
        if (!p)
            break;
        p = next_element(p, '}', &is_closed);
    }
    COLUMN_PUT(n->column, slot, uint32_t, (uint32_t)end);
    return p ? p + 1 : NULL;
}

static const uint8_t *parse_map(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    p = skip_space(p + 1);
    names_clear(&n->keys.exact);
    if (!n->has_repeats) {
        size_t misfit_count = ps->misfit_count;
        uint64_t half_pairs = ps->totals.half_pairs, dropped_keys = ps->totals.dropped_keys;
        const uint8_t *end = parse_entries(ps, n, p, slot, NULL);
        if (!n->has_repeats)
            return end;
        column_roll_back(n->column, slot, slot + 1);
        ps->misfit_count = misfit_count;
        ps->totals.half_pairs = half_pairs;
        ps->totals.dropped_keys = dropped_keys;
        names_clear(&n->keys.exact);
    }
    const uint8_t **last_values = find_last_values(ps, n, p);
    p = parse_entries(ps, n, p, slot, last_values);
    free(last_values);
    return p;
}
