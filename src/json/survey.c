#include "json/survey.h"

#include "base/memory.h"

enum { VECTOR_BYTES = 64 };

static const input_position nowhere = {UINT32_MAX, UINT64_MAX};

static size_t node_bytes(size_t literal_len, size_t key_len) {
    return sizeof(survey_node) + literal_len + key_len + VECTOR_BYTES;
}

survey_node *node_new(survey *s, span key, span written) {
    size_t literal_len = written.len + 3, bytes = node_bytes(literal_len, key.len);
    survey_node *n = allocate_zeroed(1, bytes);
    s->bytes += bytes;
    n->literal_len = (uint32_t)literal_len;
    n->literal[0] = '"';
    memcpy(n->literal + 1, written.ptr, written.len);
    memcpy(n->literal + 1 + written.len, "\":", 2);
    n->key = (span){memcpy(n->literal + literal_len, key.ptr, key.len), key.len};
    n->twin = n;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        n->first[kind] = nowhere;
    return n;
}

static void node_free(survey *s, survey_node *n) {
    if (!n)
        return;
    for (size_t i = 0; i < n->member_count; i++)
        node_free(s, n->members[i]);
    node_free(s, n->element);
    node_free(s, n->values);
    s->bytes -= node_bytes(n->literal_len, n->key.len);
    if (n->pairs)
        pair_reader_clear(n->pairs);
    free(n->pairs);
    free(n->members);
    free(n->slots);
    free(n);
}

static size_t hash_ignoring_case(span key) {
    uint64_t hash = key.len;
    for (size_t i = 0; i < key.len; i += 8) {
        uint64_t word = load64(key.ptr + i) | 0x2020202020202020;
        if (key.len - i < 8)
            word <<= 64 - 8 * (key.len - i);
        uint128 product = (uint128)(hash ^ word) * 0x9E3779B97F4A7C15;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

survey_node *node_find_member(const survey_node *object, span key) {
    if (!object->slot_count)
        return NULL;
    for (size_t i = hash_ignoring_case(key);; i++) {
        survey_node *member = object->slots[i & (object->slot_count - 1)];
        if (!member || span_equal(member->key, key))
            return member;
    }
}

size_t node_count_spellings(const survey_node *object, span key) {
    size_t count = 0;
    for (size_t i = hash_ignoring_case(key); object->slot_count; i++) {
        const survey_node *member = object->slots[i & (object->slot_count - 1)];
        if (!member)
            break;
        count += span_equal_fold(member->key, key);
    }
    return count;
}

static void index_member(survey_node *object, survey_node *member) {
    member->twin = member;
    member->has_twins = false;
    size_t i = hash_ignoring_case(member->key);
    for (survey_node *other; (other = object->slots[i &= object->slot_count - 1]); i++) {
        if (!member->has_twins && span_equal_fold(other->key, member->key)) {
            member->twin = other->twin;
            other->twin = member;
            member->has_twins = other->has_twins = true;
        }
    }
    object->slots[i] = member;
}

static void index_members(survey_node *object) {
    object->slot_count = 8;
    while (object->slot_count <= object->member_count * 2)
        object->slot_count *= 2;
    free(object->slots);
    object->slots = NEW_ARRAY(survey_node *, object->slot_count);
    for (size_t i = 0; i < object->member_count; i++)
        index_member(object, object->members[i]);
}

void node_add_member(survey_node *object, survey_node *member) {
    *PUSH(object->members, object->member_count) = member;
    if (object->slot_count <= object->member_count * 2)
        index_members(object);
    else
        index_member(object, member);
}

void node_reindex(survey_node *object) {
    size_t kept = 0;
    for (size_t i = 0; i < object->member_count; i++) {
        survey_node *member = object->members[i];
        if (member) {
            member->next[0] = member->next[1] = NULL;
            object->members[kept++] = member;
        }
    }
    object->member_count = kept;
    object->opens[0] = object->opens[1] = NULL;
    if (object->pairs)
        pair_reader_clear(object->pairs);
    index_members(object);
}

static void merge_child(survey *s, survey_node **into, survey_node *from) {
    if (!*into)
        *into = from;
    else if (from)
        node_merge(s, *into, from);
}

void node_make_map(survey *s, survey_node *object) {
    if (object->values)
        return;
    object->values = node_new(s, SPAN(""), SPAN(""));
    for (size_t i = 0; i < object->member_count; i++)
        node_merge(s, object->values, object->members[i]);
    object->member_count = 0;
    node_reindex(object);
}

void node_merge(survey *s, survey_node *into, survey_node *from) {
    into->traits |= from->traits;
    if (position_is_before(from->first[JSON_STRING], into->first[JSON_STRING]))
        into->starts_as_time = from->starts_as_time;
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        into->counts[kind] += from->counts[kind];
        if (position_is_before(from->first[kind], into->first[kind]))
            into->first[kind] = from->first[kind];
    }
    merge_child(s, &into->element, from->element);
    if (from->values) {
        node_make_map(s, into);
        node_merge(s, into->values, from->values);
    }
    for (size_t i = 0; i < from->member_count; i++) {
        survey_node *member = from->members[i];
        survey_node *same = into->values ? into->values : node_find_member(into, member->key);
        if (same) {
            node_merge(s, same, member);
            continue;
        }
        member->next[0] = member->next[1] = NULL;
        node_add_member(into, member);
        if (into->member_count > MAX_STRUCT_KEYS && into != s->root && !node_keeps_members(into))
            node_make_map(s, into);
    }
    from->element = from->values = NULL;
    from->member_count = 0;
    node_free(s, from);
}

/* Where the node was first seen. */
static input_position node_first(const survey_node *n) {
    input_position first = nowhere;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (position_is_before(n->first[kind], first))
            first = n->first[kind];
    return first;
}

uint64_t node_value_count(const survey_node *n) {
    uint64_t count = 0;
    for (int kind = JSON_NULL + 1; kind < KIND_COUNT; kind++)
        count += n->counts[kind];
    return count;
}

int nodes_by_first_seen(const void *a, const void *b) {
    input_position x = node_first(*(survey_node *const *)a),
                   y = node_first(*(survey_node *const *)b);
    return position_is_before(y, x) - position_is_before(x, y);
}

int nodes_by_frequency(const void *a, const void *b) {
    uint64_t x = node_value_count(*(survey_node *const *)a),
             y = node_value_count(*(survey_node *const *)b);
    return x == y ? nodes_by_first_seen(a, b) : x > y ? -1 : 1;
}

/* Makes maps of the objects below `n` that have `width` keys or more. Returns the most keys that
 * one of the others has. */
static size_t make_maps_below(survey *s, survey_node *n, size_t width) {
    size_t widest = 0;
    for (size_t i = 0; i < n->member_count + 2; i++) {
        survey_node *child = i == 0 ? n->element : i == 1 ? n->values : n->members[i - 2];
        if (!child)
            continue;
        bool may_be_map = !node_keeps_members(child);
        if (may_be_map && child->member_count >= width)
            node_make_map(s, child);
        size_t inner = make_maps_below(s, child, width);
        widest = MAX(widest, MAX(inner, may_be_map ? child->member_count : 0));
    }
    return widest;
}

survey_node *node_widest_kept(survey_node *n) {
    survey_node *widest = n;
    for (size_t i = 0; n->how && i <= n->member_count; i++) {
        survey_node *child = i ? n->members[i - 1] : n->element;
        if (child && node_keeps_members(child) &&
            (child = node_widest_kept(child))->member_count > widest->member_count)
            widest = child;
    }
    return widest;
}

static void forget_rarer_half(survey *s, survey_node *n) {
    qsort(n->members, n->member_count, sizeof(survey_node *), nodes_by_frequency);
    for (size_t keep = n->member_count / 2; n->member_count > keep;)
        node_free(s, n->members[--n->member_count]);
    n->traits |= HAS_FORGOTTEN_KEY;
    node_reindex(n);
}

void survey_shrink(survey *s) {
    size_t widest = SIZE_MAX;
    while (s->bytes > SURVEY_BYTES / 2) {
        survey_node *kept = node_widest_kept(s->root);
        /* Keys far past the limit on columns would be left out in the end anyway. */
        if (kept->member_count > 2 * (size_t)MAX_LEAVES || widest < 2)
            forget_rarer_half(s, kept);
        else
            widest = make_maps_below(s, s->root, widest);
    }
}

survey *survey_new(const guide *how) {
    survey *s = NEW(survey);
    s->root = node_new(s, SPAN(""), SPAN(""));
    s->root->how = how;
    return s;
}

void survey_free(survey *s) {
    if (!s)
        return;
    node_free(s, s->root);
    buf_free(&s->key);
    for (size_t i = 0; i < COUNT(s->map_keys); i++)
        names_free(&s->map_keys[i]);
    free(s);
}

static void doubt_first_places(survey_node *n) {
    if (!n)
        return;
    n->placed = 0;
    for (size_t i = 0; i < n->member_count; i++)
        doubt_first_places(n->members[i]);
    doubt_first_places(n->element);
    doubt_first_places(n->values);
}

void survey_add(survey *s, const record_text *records, input_position at) {
    if (position_is_before(at, s->reached))
        doubt_first_places(s->root);
    s->reached = (input_position){at.input, at.offset + records->len};
    for (size_t i = 0; i < records->part_count; i++) {
        if (records->parts[i].fault)
            continue;
        record_text part = part_text(records, &records->parts[i]);
        ISA_CALL(survey_walk)(s, &part,
                              (input_position){at.input, at.offset + records->parts[i].offset});
    }
    if (records->parts)
        return;
    uint8_t after = records->text[records->len];
    records->text[records->len] = 0;
    ISA_CALL(survey_walk)(s, records, at);
    records->text[records->len] = after;
}

void survey_merge(survey *into, survey *from) {
    into->bytes += from->bytes;
    into->serial = MAX(into->serial, from->serial);
    into->reached = nowhere;
    node_merge(into, into->root, from->root);
    from->root = NULL;
    survey_free(from);
    if (survey_is_too_big(into))
        survey_shrink(into);
}
