/* key_rules.h: dynamic partitioning's query, as the engine's partition rules. */
#pragma once

#include "convert/partitioning.h"

/* A zeroed one is safe to free. */
typedef struct {
    char **by; /* a NAME=JQ for each key that the prefix uses */
    size_t count;
} key_rules;

/* `query` may be NULL. A key that the engine cannot take is ERR_USAGE. Free the rules, whatever the
 * result. */
MUST_USE bool key_rules_make(const char *query, const char *prefix, key_rules *out, error *err);
void key_rules_free(key_rules *rules);
