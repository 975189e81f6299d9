/* time_pattern.h: times by the patterns of Java and Joda: the letters y, M, d, D, H, m, s and S,
 * text in single quotes, and punctuation. Reading also takes Z and X, for a zone's offset. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Errors are ERR_USAGE, and name the letter. */
MUST_USE bool time_pattern_check(span pattern, bool is_for_reading, error *err);

/* Both take a checked pattern. Times are microseconds on the clock that the text shows, less any
 * offset that it gives. */
void time_pattern_write(span pattern, int64_t micros, buf *out);
bool time_pattern_read(span pattern, span text, int64_t *micros);
