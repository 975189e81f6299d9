/* output_format.h: which format a command writes, from its options and the output's name. */
#pragma once

#include "job/conversion_options.h"
#include "job/destination.h"

/* For the two that only CSV has. Each command words `format` itself. */
extern const option csv_options[];

/* The format of a table, with the same offsets. */
extern const option table_format_options[];

/* Sets the format, its compression and its CSV style. Without --format, a file's name decides, as
 * in `a.csv.gz`, and a folder or a stream gets Parquet. A wrong choice is ERR_USAGE. */
MUST_USE bool output_format_choose(const format_settings *settings, const char *compression,
                                   const destination *to, convert_options *options, error *err);

/* The same for a new table, whose delimiter is never left to the default. */
MUST_USE bool output_format_for_table(const conversion_settings *settings, convert_options *options,
                                      error *err);
