/* load_match.h: which files continue an earlier load. A file does if it starts with the bytes that
 * were loaded, and either it is the same file under any name, or it has taken that file's place:
 * the old one is no longer in its folder with those bytes, and the new one has its path or a
 * rotated form of it. Any other file is new data, whatever its bytes. */
#pragma once

#include "job/load_records.h"

typedef struct {
    char *path; /* absolute, with links resolved; NULL for a pipe or an object in a real bucket */
    file_state state;

    /* Set by matching. */
    load_record *earlier; /* the record that it continues, or NULL */
    hasher *prefix;       /* has read `earlier->end` bytes; NULL if there was no need */
    bool was_compressed;  /* since then, so `earlier->end` counts its text */
    bool was_rewritten;   /* it has been loaded, and has other bytes now */
} load_file;

/* Fails if the path now leads to another file. */
MUST_USE bool load_file_open(const load_file *f, file *out, error *err);

/* No two files continue the same record. */
MUST_USE bool load_match(load_records *records, load_file *files, size_t count, error *err);
