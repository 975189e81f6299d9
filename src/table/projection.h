/* projection.h: how a table's partition values are spelled in its folders, and which of them Athena
 * would look for: the `projection.*` and `storage.location.template` parameters of a Glue table. */
#pragma once

#include "catalog/tables.h"

/* A zeroed one is safe to free. */
typedef struct {
    bool is_enabled;
    char *template;             /* with its last slash, and every key; NULL for Hive's folders */
    struct projected_key *keys; /* one for each partition key */
    struct json_t *input;       /* which the keys borrow from */
} projection;

/* ERR_USAGE, naming the parameter, for one that Athena could not use either. Free `out`, whatever
 * the result. It borrows the table's partition keys. */
MUST_USE bool projection_read(const table_def *t, projection *out, error *err);
void projection_free(projection *p);

/* Moves past the `${KEY}` at `*template`, and gives the key's index, or SIZE_MAX. */
size_t projection_take_key(const field *keys, const char **template);

/* Where the key's value at the start of `text` ends, given the text that follows it; or NULL. */
const char *projection_value_end(const projection *p, size_t key, const char *text, span follows);

/* Appends the Hive folder for a value as an address spells it. False if it is not of the key's
 * type. */
bool projection_add_folder(const projection *p, size_t key, span spelled, buf *out);

bool projection_covers(const projection *p, size_t key, span spelled);
