/* hive_lines.h: rows as the lines that an external table of text reads: JSON, delimited or CSV. */
#pragma once

#include "format/format.h"
#include "table/storage.h"

/* `from` has the storage's columns, and then partition keys. The result has one column for
 * format_hive_lines, and the same keys. A value that the table would read as another is ERR_INPUT.
 * It borrows both. */
batch_source *hive_lines_new(batch_source *from, const table_storage *storage);

/* Writes that column. Its name is what comes before the first row. */
extern const format format_hive_lines;
