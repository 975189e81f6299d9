/* display.h: rows written to a stream as they come. */
#pragma once

#include "format/format.h"

/* In a format that has no footer. */
MUST_USE bool display_lines(batch_source *rows, const format *as, csv_style csv, int fd,
                            error *err);

/* As aligned columns for people, with control characters escaped. On a terminal, long results and
 * values are cut, and the last line says so; anywhere else nothing is. */
MUST_USE bool display_table(batch_source *rows, int fd, error *err);

/* The last column alone, as paragraphs: for a query's plan. */
MUST_USE bool display_paragraphs(batch_source *rows, int fd, error *err);
