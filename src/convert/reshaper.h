/* reshaper.h: one thread's way from a parser's batches to those of a layout: it unnests, works out
 * formulas and partition keys, and picks the columns. */
#pragma once

#include "convert/layout.h"
#include "convert/tally.h"

typedef struct reshaper reshaper;

/* `base` has the time zone, memory, time and guessing of the records' own parser. The layout has a
 * shaping, and must outlive the result. */
reshaper *reshaper_new(const layout *l, const parser_options *base, bool has_arrivals, error *err);

/* Adds what it has noticed to the tally, and frees it. */
void reshaper_finish(reshaper *r, tally *into);

/* `done` has its records noted, and must stay valid until the last batch. `input` is `$path`. */
void reshaper_start(reshaper *r, const parsed *done, const char *input);

/* The next rows and their arrivals, valid until the next call. `batch` is NULL after the last. */
parsed reshaper_next(reshaper *r);
