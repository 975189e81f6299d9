/* import_file.h: the databases, tables and streams in a file that AWS's tools wrote. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

/* Appends to the list `steps`, as import_run takes it, and to `notes` a line for each thing that
 * was skipped or made up. `given` is as for a template. Errors name the file. */
MUST_USE bool import_file_read(const char *path, const json_t *given, json_t *steps, buf *notes,
                               error *err);
