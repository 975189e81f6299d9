/* storage.h: what an external table's files are, by the SerDe and parameters in its definition.
 * docs/external-tables.md lists those that count. */
#pragma once

#include "catalog/tables.h"
#include "json/serde.h"

struct json_t;

typedef enum {
    STORAGE_PARQUET, /* also when none is named: only a stream's conversion fills such a table */
    STORAGE_ORC,
    STORAGE_JSON,
    STORAGE_DELIMITED, /* LazySimpleSerDe */
    STORAGE_CSV,       /* OpenCSVSerde */
    STORAGE_OTHER,     /* a view, Iceberg, an unknown SerDe */
} storage_kind;

storage_kind storage_kind_of(const struct json_t *table_input);

static inline bool storage_is_text(storage_kind kind) {
    return kind == STORAGE_JSON || kind == STORAGE_DELIMITED || kind == STORAGE_CSV;
}

/* The format that streams can commit to such a table, or NULL. */
const format *storage_format(storage_kind kind);

enum { NO_BYTE = -1, SEPARATOR_LEVELS = 8 };

/* A zeroed one is safe to free. */
typedef struct {
    storage_kind kind;
    field columns;       /* as declared, with JSON's keys */
    serde_options serde; /* for JSON, and for the times in other text */
    bool ignores_malformed;

    uint8_t separators[SEPARATOR_LEVELS]; /* of columns, then of each level of nesting */
    int quote, escape;                    /* or NO_BYTE */
    const char *null_text;                /* or NULL */
    bool last_takes_rest;
    uint64_t header_lines;

    arena text;
} table_storage;

/* Fails with ERR_INPUT, naming the format or parameter, if weir cannot read the files as Athena
 * would. Free `out`, whatever the result. */
MUST_USE bool storage_read(const table_def *t, table_storage *out, error *err);
void storage_free(table_storage *s);

/* How many of the separators a value of this type uses. */
size_t storage_levels(const field *type);
