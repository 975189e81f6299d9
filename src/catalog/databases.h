/* databases.h: the databases that tables are grouped in. */
#pragma once

#include "catalog/tables.h"

typedef struct {
    char name[MAX_NAME_BYTES + 1];
    int64_t created; /* microseconds */
    char *glue;      /* its DatabaseInput as JSON; NULL if it came with its first table */
} database_def;

/* ERR_NOT_FOUND if there is none. The caller frees `out->glue`. */
MUST_USE bool catalog_get_database(catalog *c, const char *name, database_def *out, error *err);

/* The same for the first whose name sorts after `name`. */
MUST_USE bool catalog_next_database(catalog *c, const char *name, database_def *out, error *err);

/* ERR_NOT_FOUND unless a table can be made in it: the default one comes with its first table. */
MUST_USE bool catalog_check_database(catalog *c, const char *name, error *err);

/* As JSON, which the caller frees, or NULL. ERR_NOT_FOUND if there is no such database. */
MUST_USE bool catalog_database_tags(catalog *c, const char *name, char **tags, error *err);

/* The rest are for use in a write transaction. */

/* ERR_EXISTS if the name is taken. */
MUST_USE bool catalog_add_database(catalog *c, const char *name, const char *glue, error *err);

MUST_USE bool catalog_redefine_database(catalog *c, const char *name, const char *glue, error *err);
MUST_USE bool catalog_tag_database(catalog *c, const char *name, const char *tags, error *err);

/* It must have no tables. ERR_NOT_FOUND if there is none. */
MUST_USE bool catalog_remove_database(catalog *c, const char *name, error *err);
