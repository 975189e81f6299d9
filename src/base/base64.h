/* base64.h: RFC 4648 base64. */
#pragma once

#include "base/buf.h"

void base64_add(buf *out, span bytes);

/* Writes at most text.len * 3 / 4 bytes. The padding may be left out. False if it is not base64. */
MUST_USE bool base64_decode(span text, uint8_t *out, size_t *len);
