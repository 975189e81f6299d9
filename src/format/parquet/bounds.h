/* bounds.h: the least and greatest values of a page, for statistics. */
#pragma once

#include "base/buf.h"
#include "format/parquet/spec.h"

enum { BOUND_BYTES = 64 };

/* Maps the word of a real (see values.h) to an integer that sorts as the real does, with -0 below
 * +0 and NaNs beyond the infinities. It is its own inverse. */
static inline int64_t real_rank(int64_t word) {
    return word ^ (int64_t)((uint64_t)(word >> 63) >> 1);
}

/* What is kept while a page fills. */
typedef union {
    int128 rank; /* of a number */
    struct {
        size_t len; /* of a string, of which only the head is here */
        uint8_t head[BOUND_BYTES];
    };
} extreme;

typedef struct {
    bool any;
    extreme least, most;
} extremes;

static inline void extremes_widen(extremes *e, int128 least, int128 most) {
    e->least.rank = e->any ? MIN(e->least.rank, least) : least;
    e->most.rank = e->any ? MAX(e->most.rank, most) : most;
    e->any = true;
}

/* A key that sorts by its bytes, whatever the type. */
typedef struct {
    uint8_t len;
    bool exact; /* one of the values, rather than something beyond them all */
    uint8_t key[BOUND_BYTES];
} bound;

/* False when no bounds would be true for every reader: with a NaN, which engines order in
 * different ways, or with a long string that no short one exceeds. `e` has seen a value. */
bool bounds_make(const field *leaf, const extremes *e, bound *lower, bound *upper);

int bound_compare(const bound *a, const bound *b);

/* Appends the value as a Thrift binary, in the PLAIN form that statistics use. */
void bound_write(const bound *b, physical_type type, buf *out);
