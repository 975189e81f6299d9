/* client.h: one query on Trino, over its HTTP protocol. */
#pragma once

#include "column/batch.h"
#include "query/result_types.h"

/* From trino://[USER@]HOST[:PORT][/CATALOG], or trino+https://. A zeroed one is safe to free. */
typedef struct {
    char *origin; /* as in http://host:8080 */
    char *user, *catalog;
} trino_address;

bool is_trino_url(const char *url);

/* Errors are ERR_USAGE. Free `out`, whatever the result. */
MUST_USE bool trino_address_parse(const char *url, trino_address *out, error *err);
void trino_address_free(trino_address *a);

/* Waits until the columns are known. `*bytes_read` follows Trino's count as the rows are read.
 * Closing them early cancels the query. Over TLS, $TRINO_PASSWORD is the user's password. */
MUST_USE batch_source *trino_start(const trino_address *at, const char *database, span sql,
                                   result_use use, uint64_t *bytes_read, error *err);
