/* builtin.h: the schemas that have a name. */
#pragma once

/* The Hive text of `ga4` or `firebase`, in any case; NULL for other names. */
const char *builtin_schema_text(const char *name);
