/* Takes an entry apart, and remembers its shape. */
#include "base/memory.h"
#include "json/cursor.h"
#include "json/pair_scan.h"

enum { MAX_KEY_AT = PADDING - 80, MAX_SHAPE_TEXT = 1024, SHAPES_IN_BUCKET = 4 };
/* Past this, the reader starts again. */
#define SHAPE_BYTES (2 * MIB)

typedef struct {
    pair_reader *reader;
    span key; /* as written */
    /* Field 0 is kept free for a SLOT_EMPTY. Until they are named, keys are the members' own, as
     * written; the key's own field has none. */
    size_t field_count;
    bool has_value, is_odd;
} entry_walk;

static bool is_named(const json_cursor *c, span name) {
    enum { LONGEST_ESCAPED_NAME = 20 * 6 };
    if (!c->has_escapes || c->key.len > LONGEST_ESCAPED_NAME)
        return span_equal_fold(c->key, name);
    uint8_t text[LONGEST_ESCAPED_NAME + PADDING];
    uint64_t half_pairs = 0;
    return span_equal_fold((span){text, json_unescape(c->key, text, &half_pairs)}, name);
}

static slot_kind slot_of(const json_cursor *c) {
    if (is_named(c, SPAN("string_value")))
        return SLOT_TEXT;
    if (is_named(c, SPAN("int_value")))
        return SLOT_INTEGER;
    return is_named(c, SPAN("double_value")) || is_named(c, SPAN("float_value")) ? SLOT_DOUBLE
                                                                                 : SLOT_NONE;
}

static bool is_set_time(const json_cursor *c) {
    return is_named(c, SPAN("set_timestamp_micros")) || is_named(c, SPAN("set_timestamp_usec"));
}

/* Exports may leave out null slots, so an object with none left counts too: an empty one, or a user
 * property's with only its time. */
static bool holds_slots(const uint8_t *p, bool may_nest) {
    if (*p != '{')
        return false;
    json_cursor c = cursor_open(p);
    for (; cursor_next(&c); c.value = skip_value(c.value, 0))
        if (slot_of(&c) != SLOT_NONE || is_set_time(&c) ||
            (may_nest && is_named(&c, SPAN("value")) && holds_slots(c.value, false)))
            return true;
    return c.index == SIZE_MAX;
}

/* Returns where the value ends. A `member` with no text stands for the key itself. */
static const uint8_t *add_field(entry_walk *w, span member, slot_kind slot, const uint8_t *p) {
    w->is_odd |= w->field_count > MAX_PAIR_FIELDS && !is_null(p);
    if (w->is_odd || is_null(p))
        return skip_value(p, 0);
    w->has_value |= !member.ptr;
    w->reader->fields[w->field_count] = (pair_field){.key = member, .slot = slot};
    pair_value *v = &w->reader->values[w->field_count++];
    if ((*p | 0x20) != '{')
        return scan_pair_value(p, slot, v);
    *v = (pair_value){.start = p, .kind = *p == '{' ? JSON_OBJECT : JSON_ARRAY};
    return skip_value(p, 0);
}

static const uint8_t *add_slots(entry_walk *w, const uint8_t *p, bool may_nest) {
    json_cursor c = cursor_open(p);
    while (cursor_next(&c)) {
        slot_kind slot = slot_of(&c);
        if (may_nest && is_named(&c, SPAN("value")) && holds_slots(c.value, false))
            c.value = add_slots(w, c.value, false);
        else if (is_set_time(&c) || is_named(&c, SPAN("index"))) /* exports quote integers */
            c.value = add_field(w, c.key, SLOT_INTEGER, c.value);
        else
            c.value =
                add_field(w, slot == SLOT_NONE || w->has_value ? c.key : (span){0}, slot, c.value);
    }
    return skip_space(c.value) + 1;
}

static void find_fields(entry_walk *w, const uint8_t *entry) {
    size_t keys = 0, values = 0;
    for (json_cursor c = cursor_open(entry); cursor_next(&c);) {
        const uint8_t *p = c.value;
        if (is_named(&c, SPAN("key"))) {
            keys++;
            c.value = skip_value(p, 0);
            if (*p == '"')
                w->key = span_between(p + 1, c.value - 1);
        } else if (is_named(&c, SPAN("value"))) {
            values++;
            c.value = holds_slots(p, true) ? add_slots(w, p, true)
                                           : add_field(w, (span){0}, SLOT_NONE, p);
        } else {
            c.value = add_field(w, c.key, SLOT_NONE, p);
        }
    }
    w->is_odd |= keys != 1 || values > 1 || !w->key.ptr || w->key.len > MAX_PAIR_KEY_BYTES;
}

static void add_unescaped(buf *out, span written) {
    uint64_t half_pairs = 0;
    uint8_t *to = buf_reserve(out, written.len);
    out->len += json_unescape(written, to, &half_pairs);
}

static void name_fields(pair_reader *r, span key) {
    pair_shape *shape = &r->unlearned;
    r->keys.len = 0;
    for (size_t i = 0; i < shape->field_count; i++) {
        span *name = &shape->fields[i].key;
        size_t start = r->keys.len;
        add_unescaped(&r->keys, key);
        if (name->ptr) {
            buf_add_byte(&r->keys, '_');
            add_unescaped(&r->keys, *name);
        } else {
            shape->own = i;
        }
        name->len = r->keys.len - start;
    }
    const uint8_t *next = r->keys.ptr;
    for (size_t i = 0; i < shape->field_count; next += shape->fields[i++].key.len)
        shape->fields[i].key.ptr = next;
}

/* Sets the text around the values. False if the entry cannot be found again by its key. */
static bool find_literals(pair_reader *r, span entry, span key) {
    pair_shape *shape = &r->unlearned;
    span *literal = &shape->opening;
    const uint8_t *from = entry.ptr;
    size_t bytes = 0;
    for (size_t i = shape->fields->slot == SLOT_EMPTY; i < shape->field_count; i++) {
        const pair_value *v = &r->values[i];
        if (v->kind >= JSON_ARRAY || v->start < key.ptr)
            return false;
        *literal = span_between(from, v->start);
        bytes += literal->len;
        from = v->text.ptr + v->text.len + (*v->start == '"');
        literal = &shape->fields[i].after;
    }
    *literal = span_between(from, entry.ptr + entry.len);
    return bytes + literal->len <= MAX_SHAPE_TEXT && key.ptr - entry.ptr <= MAX_KEY_AT;
}

static span keep_text(pair_reader *r, span text) {
    r->shape_bytes += text.len;
    return text.len ? arena_copy(&r->shapes, text) : text;
}

static void learn(pair_reader *r, const uint8_t *entry, span key) {
    if (!r->buckets || r->shape_bytes > SHAPE_BYTES) {
        free(r->buckets);
        r->buckets = NEW_ARRAY(pair_shape *, 1 << PAIR_BUCKET_BITS);
        arena_reset(&r->shapes);
        r->shape_bytes = 0;
    }
    size_t count = r->unlearned.field_count,
           bytes = sizeof(pair_shape) + count * sizeof(pair_field);
    pair_shape *shape = arena_allocate(&r->shapes, bytes),
               **bucket = &r->buckets[pair_bucket(key.ptr)];
    r->shape_bytes += bytes;
    *shape = (pair_shape){*bucket, keep_text(r, r->unlearned.opening), (pair_field *)(shape + 1),
                          count, r->unlearned.own};
    for (size_t i = 0; i < count; i++) {
        const pair_field *f = &r->unlearned.fields[i];
        shape->fields[i] = (pair_field){.after = keep_text(r, f->after), .slot = f->slot};
        shape->fields[i].key = arena_copy(&r->shapes, f->key);
        r->shape_bytes += f->key.len;
    }
    r->shape = *bucket = shape;
    r->key_at = (size_t)(key.ptr - entry);
    for (size_t kept = 1; shape; shape = shape->next)
        if (kept++ == SHAPES_IN_BUCKET)
            shape->next = NULL;
}

const uint8_t *ISA(pair_read_anew)(pair_reader *r, const uint8_t *entry, int depth) {
    r->unlearned = (pair_shape){0};
    r->shape = &r->unlearned;
    const uint8_t *end = skip_value(entry, depth);
    if (!end || *entry != '{')
        return end;
    entry_walk w = {.reader = r, .field_count = 1};
    find_fields(&w, entry);
    if (w.is_odd)
        return end;
    r->fields[0] = (pair_field){.slot = SLOT_EMPTY};
    r->values[0] = (pair_value){.start = entry};
    r->unlearned.fields = r->fields + w.has_value;
    r->unlearned.field_count = w.field_count - w.has_value;
    memmove(r->values, r->values + w.has_value, r->unlearned.field_count * sizeof *r->values);
    name_fields(r, w.key);
    if (r->learns && find_literals(r, span_between(entry, end), w.key))
        learn(r, entry, w.key);
    return end;
}
