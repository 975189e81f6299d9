/* flush.h: delivers what streams have buffered, from any process but the server's own. */
#pragma once

#include "base/error.h"

/* Asks the server if one is running, and otherwise does the work with these `threads` and `memory`,
 * which may be 0. `stream` is NULL for all of them. */
MUST_USE bool flush_streams(const char *lake_folder, const char *stream, size_t threads,
                            size_t memory, error *err);
