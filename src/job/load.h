/* load.h: converts files into a table, all or nothing. Loads into one table take turns. */
#pragma once

#include "job/conversion_options.h"
#include "store/input.h"
#include "table/lake.h"

typedef struct {
    table_name table;
    const char *location; /* for a new table; or NULL */
    const conversion *given;
    const input_list *inputs;
    bool force;
    void (*on_wait)(const char *table); /* called before waiting for another load */
} load_request;

/* A zeroed one is safe to free. */
typedef struct {
    convert_result converted;
    bool has_table;     /* false if there was nothing to make a new one from */
    char *rejects_path; /* where they are kept; NULL if there are none */
    buf notes;          /* lines for the summary */
} load_result;

/* On failure the table is as it was; `result` has the rejects seen, and must be freed. Success
 * means committed: if delivery has to wait, a note says so. */
MUST_USE bool load_run(lake *l, const load_request *request, load_result *result, error *err);
void load_result_free(load_result *result);
