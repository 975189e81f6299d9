/* text_files.h: the rows of an external table's JSON or delimited files, plain, gzip or zstd. Each
 * thread has a reader, and between them they give every row once. Only the columns that are asked
 * for are parsed, so a bad value in another does no harm. */
#pragma once

#include "column/batch.h"
#include "store/input.h"
#include "table/storage.h"

typedef struct text_files text_files;
typedef struct text_reader text_reader;

/* `columns` are indexes into the rules' columns, and a batch starts with them in that order. It
 * borrows `rules` and `files`. `*threads` is lowered to as many as it can keep busy. */
text_files *text_files_open(const table_storage *rules, const input_list *files,
                            const size_t *columns, size_t count, size_t *threads);

text_reader *text_reader_open(text_files *t);

/* These two may come in any order. */
void text_files_close(text_files *t);
void text_reader_close(text_reader *r);

/* Sets `*out` to some rows of the file numbered `*from`, or to NULL after the last. Errors name the
 * file and the line. */
MUST_USE bool text_reader_next(text_reader *r, const batch **out, size_t *from, error *err);
