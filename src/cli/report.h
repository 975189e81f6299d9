/* report.h: what commands say to people. Control characters are escaped on the way. */
#pragma once

#include "cli/command.h"
#include "convert/convert.h"

/* One line on standard error. */
PRINTF(1) void report(const char *pattern, ...);
void report_lines(span text);
void report_error(const error *err);

/* Lines on standard output, which are escaped only for a terminal. */
MUST_USE bool print_text(span text, error *err);

/* Gives `options` a progress bar, if standard error is a terminal. Any report removes the bar. */
void progress_attach(convert_options *options);
void progress_end(void);

/* The closing summary of a conversion into `destination`, begun at clock_seconds() `started`.
 * `rejects_place` says where all the rejects are kept; it is read only if there are any. */
void report_summary(const convert_result *result, const char *destination,
                    const char *rejects_place, double started);

/* The parts of it that also suit a run that failed or wrote nothing. */
void report_first_rejects(const convert_result *result);
void report_notes(const convert_result *result);

/* The status of a conversion that succeeded. */
exit_status conversion_status(const convert_options *options, const convert_result *result);
