/* escape.h: the text of JSON strings, in and out. */
#pragma once

#include "base/buf.h"

/* The length of the escape that starts at this backslash, or 0 if it is not a valid one. */
size_t escape_length(const uint8_t *backslash);

/* Writes the text of a valid string, given without its quotes, and returns its length, which is at
 * most `escaped.len`. Half a surrogate pair becomes U+FFFD, and adds one to `*half_pairs`. */
size_t json_unescape(span escaped, uint8_t *out, uint64_t *half_pairs);

/* Rewrites each half surrogate pair in valid JSON as \ufffd, since strict readers refuse them. */
void json_mend_surrogates(uint8_t *json, size_t len, uint64_t *half_pairs);

/* Appends UTF-8 text as a JSON string, with its quotes or without. */
void json_add_escaped(buf *out, span text);
void json_add_string(buf *out, span text);
