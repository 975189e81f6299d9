/* pair_reader.h: the one place that knows what an entry of a pairs array means. The parser, the
 * survey and pairs_rewrite all see an entry as a few fields with values.
 *
 * Entries of one key nearly always differ only in their values. So the text around the values is
 * kept as a shape, and pair_scan.h reads the next such entry by comparing it. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/isa.h"
#include "json/scalar.h"

/* An entry with more fields, or a longer key, is odd. */
enum { MAX_PAIR_FIELDS = 64, MAX_PAIR_KEY_BYTES = 4096 };
enum { PAIR_BUCKET_BITS = 11 };

typedef enum {
    SLOT_EMPTY, /* the key's own field, when the entry has no value for it */
    SLOT_NONE,  /* a value that is in no typed slot */
    SLOT_TEXT,
    SLOT_INTEGER,
    SLOT_DOUBLE,
} slot_kind;

typedef struct {
    span key;     /* KEY or KEY_member, unescaped and padded */
    span after;   /* the text from this value to the next, or to the entry's end */
    void *target; /* NULL at first; the caller may keep what `key` leads to here */
    slot_kind slot;
} pair_field;

typedef struct pair_shape pair_shape;
struct pair_shape {
    pair_shape *next;   /* in its bucket */
    span opening;       /* the text before the first value */
    pair_field *fields; /* in the order of the text, after any SLOT_EMPTY; no other is null */
    size_t field_count; /* 0 for an odd entry: one that is not an object with a text key */
    size_t own;         /* which field is KEY itself */
};

typedef struct {
    const uint8_t *start; /* of the JSON value; for SLOT_EMPTY, of the entry */
    span text;            /* without quotes */
    json_kind kind;
    bool has_escapes;
    bool is_typed; /* its slot gave it its kind; any other is read from `start` as plain JSON */
} pair_value;

/* A zeroed one is ready. The last entry's shape and values hold until the next is read. */
typedef struct {
    const pair_shape *shape;
    pair_value values[MAX_PAIR_FIELDS + 1]; /* beside the shape's fields */

    bool learns;          /* worth setting for more than a few entries */
    pair_shape **buckets; /* by a hash of the key */
    size_t key_at;        /* where in an entry its key's text is expected */
    arena shapes;
    size_t shape_bytes;

    pair_shape unlearned;
    pair_field fields[MAX_PAIR_FIELDS + 1];
    buf keys;
} pair_reader;

/* Forgets every shape and target, and leaves the reader ready. */
void pair_reader_clear(pair_reader *r);

/* As pair_read in pair_scan.h, for an entry of no known shape. */
ISA_DECLARE(const uint8_t *, pair_read_anew, pair_reader *r, const uint8_t *entry, int depth);

/* The shortest form of the double that a number stands for, or else the number as it is. */
span pair_double_text(span number, buf *scratch);
