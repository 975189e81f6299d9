/* name_pattern.h: the patterns by which Hive and AWS pick tables and databases. */
#pragma once

#include "base/compiler.h"

/* Of the whole name, in any case. `*`, `.*` and `%` stand for any text, `.` for any character, and
 * `|` divides alternatives. */
bool name_matches(const char *pattern, const char *name);
