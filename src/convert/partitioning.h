/* partitioning.h: how rows are divided among folders. */
#pragma once

#include "base/error.h"
#include "schema/field.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* As the user gave them, which is also how a table stores them. */
typedef struct {
    const char *const *by; /* each FIELD or NAME[:TYPE]=JQ */
    size_t by_count;
    const char *time; /* FIELD:UNIT, or NULL */
} partition_options;

/* Checks the options' syntax, types and jq programs. Errors are ERR_USAGE. */
MUST_USE bool partition_options_check(const partition_options *options, error *err);
