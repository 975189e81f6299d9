/* pairs.h: arrays of `{"key": K, "value": V}`, which --pivot reads as an object with a member for
 * each K. docs/reshaping.md has the rules. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"
#include "json/guide.h"

/* Appends a valid record in which each array that `how` reads as pairs has become that object.
 * Numbers from typed slots lose their quotes. */
void pairs_rewrite(span record, const guide *how, buf *out);
ISA_DECLARE(void, rewrite_pairs, const uint8_t *record, const guide *how, buf *out);
