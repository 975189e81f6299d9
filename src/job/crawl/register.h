/* register.h: makes partitions of the folders that files were found in. */
#pragma once

#include "job/crawl/found_files.h"
#include "job/define.h"

/* In a write transaction. Appends the folder of each new partition as a line, without its last
 * slash. Files whose folders do not fit the table's keys are passed over. */
MUST_USE bool register_partitions(const definer *d, const table_def *t, const char *location,
                                  const found_files *found, bare_folders bare, buf *added,
                                  error *err);
