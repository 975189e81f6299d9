/* base64.h: RFC 4648 base64. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

void base64_add(buf *out, span bytes);

/* `out` has room for text.len bytes, and may be the text itself. The padding may be left out. False
 * if it is not base64. */
MUST_USE bool base64_decode(span text, uint8_t *out, size_t *len);
ISA_DECLARE(bool, base64_decode, span text, uint8_t *out, size_t *len);
