/* table_input.h: between what a crawl knows of some files, and Glue's definition of their table. */
#pragma once

#include "job/crawl/contents.h"
#include "table/lake.h"

void contents_of_lines(contents *c, const char *column_name);

/* ERR_USAGE if a crawl cannot read the table's format. */
MUST_USE bool contents_of_table(contents *c, const table_def *t, error *err);

/* A column that has a key's name is left out: the folder has its value. */
json_t *crawled_table_input(const lake *l, const table_name *name, const char *location,
                            const contents *c, const field *keys);

/* NULL if nothing changes. A table that no crawl made keeps its types and its SerDe, and only gains
 * columns and fields. */
json_t *crawled_table_update(const lake *l, const table_def *t, const contents *c);
