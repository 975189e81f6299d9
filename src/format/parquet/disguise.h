/* disguise.h: the footer of anyone's Parquet file, written again so that a reader which rounds some
 * types, or changes some names, finds none of them. Such a type becomes the bytes or integers that
 * it is stored as, and such a name becomes an alias. An old list of structs of one field gets
 * the group that a new one has. The rest of the file is good for either footer. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef enum {
    LEAF_PLAIN,
    LEAF_NULL,         /* a column without a type, which holds only NULL */
    LEAF_LOCAL_TIME,   /* a timestamp without a zone */
    LEAF_NANOS,        /* a timestamp, now an int64 */
    LEAF_LOCAL_NANOS,  /* the same without a zone */
    LEAF_INT96,        /* now 12 bytes: nanoseconds of the day, then the Julian day */
    LEAF_DAY_NANOS,    /* a time of day, now an int64 */
    LEAF_WIDE_DECIMAL, /* of over 38 digits, now a big-endian integer in bytes */
} leaf_kind;

typedef struct {
    leaf_kind kind;
    unsigned scale;
} parquet_leaf;

enum { MAX_WIDE_DIGITS = 1000 };

/* A zeroed one is safe to free. */
typedef struct {
    buf footer;
    bool differs;         /* from the file's own */
    size_t element_count; /* of the new schema */
    uint64_t rows;
    span schema;          /* as it is stored, in the file's own footer */
    parquet_leaf *leaves; /* in the schema's order */
    size_t leaf_count;
    span *names; /* behind the aliases; they point into the file's own footer */
    size_t name_count;
} disguise;

/* `footer` is without its length and magic. Errors are ERR_INPUT. */
MUST_USE bool disguise_make(span footer, disguise *out, error *err);
void disguise_free(disguise *d);

/* The real name of a field that the new footer calls `name`. */
span disguise_real_name(const disguise *d, const char *name);
