/* hive_path.h: partition values as folder names, `NAME=value/`. */
#pragma once

#include "base/buf.h"
#include "schema/field.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends `NAME=value/`. A NULL `value.ptr` is NULL. The text can never leave its folder, and is
 * never read back as NULL. */
void hive_add_folder(buf *out, const char *name, span value);

/* As scalar_text_add, but a timestamp has a space for the T, and no Z. */
void hive_add_value(const field *type, const void *value, buf *out);

/* Whether the text can name a folder: it is neither empty nor too long. With `room` above 0, it
 * also takes no more than that once escaped. */
bool hive_can_hold(const field *key, span text, size_t room);

/* Appends the text that a name or value stands for. */
void hive_unescape(span escaped, buf *out);

/* The escaped value of a key among Hive folders; NULL_PARTITION if they lack it. */
span hive_find_value(span folders, span name);
