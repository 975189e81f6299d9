/* projection.h: how a table's partition values are spelled in its folders, and which of them Athena
 * would look for: the `projection.*` and `storage.location.template` parameters of a Glue table. */
#pragma once

#include "catalog/tables.h"

/* Injected, enum, integer and date. */
typedef enum { ANY_VALUE, AMONG_VALUES, INTEGERS, TIMES } projected_kind;

/* A zeroed one is safe to free. */
typedef struct {
    bool is_enabled;
    char *template;             /* with its last slash, and every key; NULL for Hive's folders */
    struct projected_key *keys; /* one for each partition key */
    size_t key_count;
    struct json_t *input; /* which the keys borrow from */
} projection;

/* ERR_USAGE, naming the parameter, for one that Athena could not use either. Free `out`, whatever
 * the result. It borrows the table's partition keys. */
MUST_USE bool projection_read(const table_def *t, projection *out, error *err);
void projection_free(projection *p);

/* ERR_USAGE if a date key has several folders a day, as a partition is listed in only one. Files
 * can still be placed by such a projection, so a stream that feeds a stored one goes on. */
MUST_USE bool projection_check_listable(const projection *p, error *err);

/* Moves past the `${KEY}` at `*template`, and gives the key's index, or SIZE_MAX. */
size_t projection_take_key(const field *keys, const char **template);

/* Appends a value, given as in Hive's folders, as the key's format or digits spell it. */
void projection_spell_value(const projection *p, size_t key, span value, buf *out);

/* Where the key's value at the start of `text` ends, given the text that follows it; or NULL. */
const char *projection_value_end(const projection *p, size_t key, const char *text, span follows);

/* Appends the Hive folder for a value as an address spells it. False if it is not of the key's
 * type. */
bool projection_add_folder(const projection *p, size_t key, span spelled, buf *out);

bool projection_covers(const projection *p, size_t key, span spelled);

/* The rest needs a projection that is enabled. */

projected_kind projection_kind(const projection *p, size_t key);

/* A key that is not injected has values with indexes below this count. Some may be the same. */
uint128 projection_count(const projection *p, size_t key);
void projection_spell(const projection *p, size_t key, uint64_t index, buf *out);

/* Makes a spelled value the text of the key's value. False if it is not of the key's type. */
bool projection_settle(const projection *p, size_t key, buf *text);

/* Whether the key's values, or with `as_number` the numbers that they spell, never fall as their
 * index rises. */
bool projection_is_ordered(const projection *p, size_t key, bool as_number);

/* Appends a partition's folder, without its last slash. One that would lead upwards is ERR_INPUT.
 */
MUST_USE bool projection_add_location(const projection *p, const table_def *t,
                                      const char *table_location, const char *const *spelled,
                                      buf *out, error *err);
