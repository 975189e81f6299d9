/* output_format.h: which format a command writes, from its options and the output's name. */
#pragma once

#include "job/conversion_options.h"
#include "job/destination.h"

/* As the user gave them. */
typedef struct {
    const char *format;
    uint8_t delimiter;
    bool no_header;
} format_settings;

/* For the two that only CSV has. Each command words `format` itself. */
extern const option csv_options[];

/* Sets the format, its compression and its CSV style. Without --format, a file's name decides, as
 * in `a.csv.gz`, and a folder or a stream gets Parquet. A wrong choice is ERR_USAGE. */
MUST_USE bool output_format_choose(const format_settings *settings, const char *compression,
                                   const destination *to, convert_options *options, error *err);
