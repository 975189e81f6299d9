/* by_name.h: the formats that users choose among, and that tables store. */
#pragma once

#include "format/format.h"

/* Parquet is first, and NULL is last. */
extern const format *const named_formats[];

/* Ignores ASCII case. NULL if there is none. */
const format *format_named(const char *name);
