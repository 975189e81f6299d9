/* text_rows.h: a result of string columns, made in memory. */
#pragma once

#include "column/batch.h"

/* NULL ends the names. */
batch_source *text_rows_new(const char *const *names);

/* Copies a value for each column. */
void text_rows_add(batch_source *rows, const char *const *values);

/* Adds a row for each line, to a result of one column. */
void text_rows_add_lines(batch_source *rows, span lines);
