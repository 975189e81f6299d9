/* publish.h: makes a conversion's output appear at its destination, whole or not at all. The work
 * is done in a stage on the same file system, and a rename puts it in place. */
#pragma once

#include "base/random.h"
#include "base/stage.h"
#include "convert/convert.h"
#include "job/destination.h"

/* It points into itself, so it must not move. A zeroed one is safe to close. */
typedef struct {
    staging staging; /* for the engine */
    stage stage;     /* its folder also suits scratch files */
    const destination *to;
    bool overwrite;
    char *home; /* the folder that holds the stage */
    char *data;
    id_text run_id;
} publication;

/* Checks the destination (see destination_check), and makes the stage. */
MUST_USE bool publication_open(publication *p, const destination *to, bool overwrite,
                               const input_list *inputs, error *err);

/* Puts the files and the rejects in place, durably. An earlier run's rejects are removed. */
MUST_USE bool publication_commit(publication *p, const convert_result *result, error *err);

/* Removes whatever was not committed, and what was replaced. */
void publication_close(publication *p);
