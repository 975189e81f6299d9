#include "format/orc/statistics.h"

#include <math.h>

#include "base/memory.h"
#include "format/orc/protobuf.h"
#include "format/orc/spec.h"
#include "format/value_text.h"

static const field **list_columns(const field *f, const field **to) {
    *to++ = f;
    for (size_t i = 0; i < f->child_count; i++)
        to = list_columns(&f->children[i], to);
    return to;
}

const field **orc_columns(const field *schema) {
    const field **columns = NEW_ARRAY(const field *, orc_column_count(schema));
    list_columns(schema, columns);
    return columns;
}

/* Strings that share all of a head are equal here, except that a cut one is the greater. */
static int compare_to_head(span text, const extreme *e) {
    size_t len = MIN(MIN(text.len, e->len), BOUND_BYTES);
    if (len && *text.ptr != *e->head)
        return *text.ptr - *e->head;
    int order = len ? memcmp(text.ptr, e->head, len) : 0;
    return order ? order : (text.len > e->len) - (text.len < e->len);
}

static void keep_head(span text, extreme *e) {
    e->len = text.len;
    if (text.len)
        memcpy(e->head, text.ptr, MIN(text.len, BOUND_BYTES));
}

static void widen_by_text(extremes *e, span text) {
    if (!e->any || compare_to_head(text, &e->least) < 0)
        keep_head(text, &e->least);
    if (!e->any || compare_to_head(text, &e->most) > 0)
        keep_head(text, &e->most);
    e->any = true;
}

static int64_t rank_of_real(double value) {
    return real_rank((int64_t)load64(&value));
}

static double real_of_rank(int128 rank) {
    int64_t word = real_rank((int64_t)rank);
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

ALWAYS_INLINE int128 rank_at(type_kind kind, const void *values, size_t i) {
    switch (kind) {
    case TYPE_BIGINT:
        return ((const int64_t *)values)[i];
    case TYPE_TIMESTAMP:
        return orc_storable_time(((const int64_t *)values)[i]);
    case TYPE_FLOAT:
        return rank_of_real(((const float *)values)[i]);
    case TYPE_DOUBLE:
        return rank_of_real(((const double *)values)[i]);
    case TYPE_DECIMAL:
        return ((const int128 *)values)[i];
    default:
        return ((const int32_t *)values)[i];
    }
}

static void add_scalars(type_kind kind, const void *values, size_t from, size_t to,
                        orc_statistics *s) {
    for (size_t i = from; i < to; i++) {
        if (kind == TYPE_BOOLEAN) {
            s->sum += ((const uint8_t *)values)[i];
        } else if (kind == TYPE_STRING || kind == TYPE_BINARY) {
            s->sum += ((const span *)values)[i].len;
            widen_by_text(&s->range, ((const span *)values)[i]);
        } else {
            int128 rank = rank_at(kind, values, i);
            extremes_widen(&s->range, rank, rank);
        }
    }
}

/* At the next column of a depth-first walk. */
typedef struct {
    size_t *taken;
    orc_statistics *statistics;
} walk;

static void add_slots(const field *f, const column *c, size_t from, size_t to, walk *w) {
    orc_statistics *s = w->statistics++;
    size_t first = *w->taken, count = 0;
    for (size_t slot = from; slot < to; slot++)
        count += c->present[slot];
    *w->taken++ = first + count;
    s->count += count;
    s->has_null |= count < to - from;
    if (!type_is_nested(f->kind)) {
        add_scalars(f->kind, c->values, first, first + count, s);
    } else if (f->kind != TYPE_STRUCT) {
        const uint32_t *ends = c->values;
        from = first ? ends[first - 1] : 0;
        to = count ? ends[first + count - 1] : from;
    }
    for (size_t i = 0; i < f->child_count; i++)
        add_slots(&f->children[i], &c->children[i], from, to, w);
}

void orc_statistics_add(const field *schema, const batch *b, size_t from, size_t to, size_t *taken,
                        orc_statistics *columns) {
    columns->count += to - from;
    walk w = {taken + 1, columns + 1};
    for (size_t i = 0; i < schema->child_count; i++)
        add_slots(&schema->children[i], &b->root.children[i], from, to, &w);
}

void orc_statistics_merge(const field *type, const orc_statistics *from, orc_statistics *into) {
    const extremes *e = &from->range;
    into->count += from->count;
    into->sum += from->sum;
    into->has_null |= from->has_null;
    if (e->any && (type->kind == TYPE_STRING || type->kind == TYPE_BINARY)) {
        widen_by_text(&into->range, (span){e->least.head, e->least.len});
        widen_by_text(&into->range, (span){e->most.head, e->most.len});
    } else if (e->any) {
        extremes_widen(&into->range, e->least.rank, e->most.rank);
    }
}

/* A NaN is told by the sum. Bounds are given even then, as Hive takes their absence to mean that
 * every value is NULL. Java sorts -0 below 0, so a zero is widened to both. */
static void write_reals(const extremes *e, buf *out) {
    double least = real_of_rank(e->least.rank), most = real_of_rank(e->most.rank);
    bool has_nan = isnan(least) || isnan(most);
    proto_double(out, 1, has_nan ? -INFINITY : least == 0 ? -0.0 : least);
    proto_double(out, 2, has_nan ? INFINITY : most == 0 ? 0.0 : most);
    if (has_nan)
        proto_double(out, 3, NAN);
}

static void write_strings(const field *type, const orc_statistics *s, buf *out) {
    bound lower, upper;
    if (s->range.any && bounds_make(type, &s->range, &lower, &upper)) {
        proto_bytes(out, 1, (span){lower.key, lower.len});
        proto_bytes(out, 2, (span){upper.key, upper.len});
    }
    proto_number(out, 3, zigzag((int64_t)s->sum));
}

static void write_decimal(const field *type, unsigned id, const int128 *value, buf *out) {
    size_t text = proto_begin(out, id);
    scalar_text_add(type, value, out);
    proto_end(out, text);
}

static void write_for_type(const field *type, const orc_statistics *s, buf *out) {
    const extremes *e = &s->range;
    if (type->kind == TYPE_STRING) {
        write_strings(type, s, out);
    } else if (type->kind == TYPE_BINARY) {
        proto_number(out, 1, zigzag((int64_t)s->sum));
    } else if (type->kind == TYPE_BOOLEAN) {
        size_t counts = proto_begin(out, 1);
        varint_add(out, s->sum);
        proto_end(out, counts);
    } else if (!e->any) {
        return;
    } else if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        write_reals(e, out);
    } else if (type->kind == TYPE_DECIMAL) {
        write_decimal(type, 1, &e->least.rank, out);
        write_decimal(type, 2, &e->most.rank, out);
    } else if (type->kind == TYPE_TIMESTAMP) {
        /* Readers take the greatest to reach to the end of its millisecond. */
        proto_number(out, 3, zigzag(floor_divide((int64_t)e->least.rank, 1000)));
        proto_number(out, 4, zigzag(floor_divide((int64_t)e->most.rank, 1000)));
    } else {
        proto_number(out, 1, zigzag((int64_t)e->least.rank));
        proto_number(out, 2, zigzag((int64_t)e->most.rank));
    }
}

/* Java's readers take a string's statistics without bounds to mean that every value is NULL, and
 * skip the rows. Without any, they read them. */
static bool has_statistics_for_type(const field *type, const orc_statistics *s) {
    bound lower, upper;
    if (type->kind == TYPE_STRING && s->range.any)
        return bounds_make(type, &s->range, &lower, &upper);
    return !type_is_nested(type->kind);
}

void orc_statistics_write(const field *type, const orc_statistics *s, unsigned id, buf *out) {
    static const uint8_t id_for_type[] = {
        [TYPE_TINYINT] = 2, [TYPE_SMALLINT] = 2, [TYPE_INT] = 2,    [TYPE_BIGINT] = 2,
        [TYPE_FLOAT] = 3,   [TYPE_DOUBLE] = 3,   [TYPE_STRING] = 4, [TYPE_BOOLEAN] = 5,
        [TYPE_DECIMAL] = 6, [TYPE_DATE] = 7,     [TYPE_BINARY] = 8, [TYPE_TIMESTAMP] = 9};
    size_t message = proto_begin(out, id);
    proto_number(out, 1, s->count);
    if (has_statistics_for_type(type, s)) {
        size_t for_type = proto_begin(out, id_for_type[type->kind]);
        write_for_type(type, s, out);
        proto_end(out, for_type);
    }
    proto_number(out, 10, s->has_null);
    proto_end(out, message);
}
