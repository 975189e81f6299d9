/* runs.h: the committed runs whose folders in the outbox are still needed. Calls that
 * change something are for use in a write transaction. */
#pragma once

#include "base/random.h"
#include "catalog/catalog.h"

typedef struct {
    id_text run;
    int64_t committed, delivered; /* versions of the table; `delivered` is 0 until then */
    char rejects_name[256];       /* in the run's folder; "" if there are none */
} outbox_run;

enum { RUNS_AT_ONCE = 256 };

/* The oldest of those committed after a version. The caller frees `*runs`. */
MUST_USE bool catalog_runs(catalog *c, int64_t table_id, int64_t after, outbox_run **runs,
                           size_t *count, error *err);

/* For a table's files, or for objects (see objects.h). */
MUST_USE bool catalog_has_run(catalog *c, const char *run, bool *out, error *err);

MUST_USE bool catalog_add_run(catalog *c, int64_t table_id, int64_t version, const char *run,
                              error *err);
MUST_USE bool catalog_set_delivered(catalog *c, const char *run, int64_t version, error *err);
MUST_USE bool catalog_forget_run(catalog *c, const char *run, error *err);
