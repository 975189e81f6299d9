/* router.h: finds each row's partition from its key columns. One thread uses a router. */
#pragma once

#include "convert/file_set.h"
#include "convert/layout.h"

/* Zero all but the first three. */
typedef struct {
    const layout *layout;
    const zone *timezone;
    file_set *files;

    name_table seen;      /* the keys' values, as bytes */
    uint32_t *partitions; /* beside `seen` */
    buf routes, key, folders, text;
} router;

/* Sets `*partitions` to a number for each row, valid until the next call. `arrivals` may be NULL.
 */
MUST_USE bool router_route(router *r, const batch *b, const int64_t *arrivals,
                           const uint32_t **partitions, error *err);
void router_free(router *r);
