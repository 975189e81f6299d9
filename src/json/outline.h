/* outline.h: whether text has the outline of a JSON value, which framing asks where brackets alone
 * cannot tell. It passes all that the parser does, and more: escapes, UTF-8 and depth are not
 * checked, nor are the bare words in an object. */
#pragma once

#include "base/span.h"

/* Lines that open a record inside this many others are not taken for its parts. Each of them is
 * looked at again as a record of its own, so this bounds how often any byte is read. */
enum { MAX_OPEN_LINES = 128 };

/* A record's own indentation counts up to this many bytes. */
enum { MAX_INDENT = 1024 };

typedef enum { OUTLINE_WHOLE, OUTLINE_BROKEN, OUTLINE_CUT_OFF } outline;

/* Follows the value at `*at`, and leaves `*at` after it if it is whole. */
outline outline_value(span text, size_t *at, bool one_line);

/* Goes back from `at`, by about `limit` bytes at most, over what may stand before a record on its
 * line: blanks, commas, record separators and byte-order marks. Those last add no `*width`. */
size_t indent_start(const uint8_t *text, size_t at, size_t limit, size_t *width);

/* The indentation of the record at `start`. */
size_t record_indent(const uint8_t *text, size_t start);

/* Whether the byte at `at` is the first of its line, after no more indentation than `indent`. */
bool starts_line(const uint8_t *text, size_t at, size_t indent);

/* After the closing quote of the string at `start`; or, with `*closed` false, where its line ends.
 */
size_t string_end(span text, size_t start, bool *closed);
