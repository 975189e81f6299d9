/* units.h: sizes and counts, as people write and read them. */
#pragma once

#include "base/error.h"

/* Digits only. Errors are ERR_USAGE. */
MUST_USE bool count_parse(const char *text, uint64_t *out, error *err);

/* Bytes, or a number and a unit in any case: 512MB, 1.5G, 2GiB. Errors are ERR_USAGE. */
MUST_USE bool size_parse(const char *text, uint64_t *out, error *err);

/* Whole seconds, or numbers with the units s, m, h and d: 90, 60s, 5 min, 1h30m. Errors are
 * ERR_USAGE. */
MUST_USE bool duration_parse(const char *text, uint64_t *seconds, error *err);

typedef struct {
    char text[32];
} unit_text;

/* As in "1,234,567". */
unit_text count_text(uint64_t count);

/* As in "812 B" and "41.7 MB". */
unit_text size_text(uint64_t bytes);

/* The ending for a noun that follows `count`. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
