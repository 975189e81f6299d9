/* terminal.h: text for people, and writing to standard output and other streams. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends `text` with control characters and broken UTF-8 written as escapes (\n, \x1b, \u009b),
 * so that data cannot steer a terminal. Returns the columns that it takes up. It stops, with an
 * ellipsis, where it would pass `max_columns`. */
size_t terminal_escape(span text, size_t max_columns, buf *out);

/* The same, for text whose line feeds are meant. */
void terminal_escape_lines(span text, buf *out);

/* The width of the terminal behind `fd`. */
size_t terminal_columns(int fd);

/* Writes all of `bytes`. A closed pipe is ERR_INTERRUPTED, as is a signal to stop. */
MUST_USE bool stream_write(int fd, span bytes, error *err);
