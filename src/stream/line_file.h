/* line_file.h: lines on their way to a new file. */
#pragma once

#include "base/file.h"

/* A zeroed one is safe to close. */
typedef struct {
    file out;
    buf waiting;
    uint64_t len, count;
} line_file;

MUST_USE bool lines_open(line_file *f, const char *folder, const char *name, error *err);

/* `line` is without its end. */
MUST_USE bool lines_add(line_file *f, span line, error *err);

/* Writes the lines that wait, and then `last` as it is. */
MUST_USE bool lines_write(line_file *f, span last, error *err);
void lines_close(line_file *f);
