/* serde.h: the rules of Firehose's two JSON SerDes, which the parser can follow in place of weir's
 * own. Under them a value that does not fit rejects its record, and a key without a column is
 * dropped and counted. docs/firehose.md lists the rules. */
#pragma once

#include "base/error.h"

typedef enum { SERDE_NONE, SERDE_OPENX, SERDE_HIVE } serde_kind;

typedef struct {
    serde_kind kind;
    bool is_case_sensitive;     /* OpenX, with CaseInsensitive false */
    bool dots_are_underscores;  /* OpenX: the key `a.b` fills the column a_b */
    const char **time_patterns; /* Hive: Joda patterns, or `millis` */
    size_t time_pattern_count;
} serde_options;

/* Fails with ERR_USAGE on a pattern that weir cannot read times by. */
MUST_USE bool serde_options_check(const serde_options *options, error *err);
