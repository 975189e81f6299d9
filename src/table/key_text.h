/* key_text.h: a partition key's value, as the text of a folder that weir did not name. */
#pragma once

#include "base/buf.h"
#include "schema/field.h"

/* Digits, with or without a minus. */
bool key_text_to_integer(span text, int64_t *out);

/* Whether the text is a value of the type. A date or a timestamp, which may be in `time_pattern`
 * unless that is empty, is rewritten in Hive's form. */
bool key_text_settle(const field *type, span time_pattern, buf *text);
