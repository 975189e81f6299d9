/* row_source.h: rows that already have columns, as records. Each becomes a line of JSON, so that
 * all which the parser does to records is done to them in the same way. The line of a reject or a
 * note is its row, from 1. To keep the rows' types, declare them: see schema/merge.h. */
#pragma once

#include "column/batch.h"
#include "convert/source.h"

/* Some batch sources, which are read in turn, and are open one at a time. Implementations embed it
 * first. */
typedef struct row_inputs row_inputs;
struct row_inputs {
    uint32_t count;
    /* Each is opened only once: what a further pass needs is kept in a scratch file. */
    bool is_once;
    /* NULL on failure. A field's key, not its name, is its key in the records. */
    batch_source *(*open)(row_inputs *inputs, uint32_t index, error *err);
    const char *(*name)(const row_inputs *inputs, uint32_t index);
};

/* `inputs` must outlive the source. A reader holds about `memory_per_thread`, or one row if that is
 * more. */
source *row_source_new(row_inputs *inputs, const char *scratch_folder, size_t memory_per_thread);
