/* coerce_text.h: coerce.h for a file that uses jansson, whose names for JSON's kinds are ours too.
 */
#pragma once

#include "column/batch.h"

/* Stores a copy of the text as a JSON string with that text would be, in UTC. False if it does not
 * fit. */
MUST_USE bool coerce_text(column *c, size_t slot, span text, arena *memory);
