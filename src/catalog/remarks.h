/* remarks.h: named texts that clients attach to a table or a partition, and that go with it. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    int64_t table_id;
    const char *partition; /* its path; "" for the table itself */
    const char *kind;
} remark_place;

/* Gives `visit` the one with this name, if any, or for NULL each in the order of their names. */
MUST_USE bool catalog_visit_remarks(catalog *c, remark_place at, const char *name,
                                    void (*visit)(void *context, const char *body), void *context,
                                    error *err);

/* These two are for use in a write transaction. */
MUST_USE bool catalog_put_remark(catalog *c, remark_place at, const char *name, const char *body,
                                 error *err);
/* ERR_NOT_FOUND if there is none. */
MUST_USE bool catalog_remove_remark(catalog *c, remark_place at, const char *name, error *err);
