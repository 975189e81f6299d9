/* chunk.h: turns one leaf column's levels and values into pages. A chunk starts with a dictionary
 * and leaves it, for the "direct" encoding of its type, if it does not pay or is full. */
#pragma once

#include "format/parquet/delta.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/levels.h"
#include "format/parquet/pages.h"
#include "format/parquet/runs.h"

/* What the chunks of one encoder share. */
typedef struct {
    page_store pages;
    buf places; /* page_place: those of the finished chunks, in the file's order */
    buf notes;
    buf body, words, looked_up, used; /* scratch */
} row_group;

typedef struct {
    const field *leaf;
    physical_type type;
    bool use_dictionary, dictionary_judged;

    /* The open page. */
    size_t rows, entries, count;
    buf values; /* uint16 indexes; or words, suffixes or big-endian decimals */
    level_runs definitions, repetitions;
    extremes extremes;
    string_deltas deltas;

    /* The row group so far. */
    dictionary dictionary;
    size_t total_count, string_bytes;
    size_t dictionary_pages; /* data pages that refer to it */
    buf places, notes;

    /* What is learned from one row group for the next. */
    size_t direct_for; /* values to go before a dictionary is tried again */
    shrink_record indexes_shrink, direct_shrinks, dictionary_shrinks;
} chunk;

void chunk_init(chunk *c, const field *leaf, uint8_t definition, uint8_t repetition);

/* Adds whole rows. `values` are as a batch has them. */
void chunk_add(chunk *c, row_group *g, const levels *l, size_t rows, const void *values,
               size_t count);

/* Appends to the row group's places and notes, and makes the chunk ready for the next. */
void chunk_finish(chunk *c, row_group *g);

/* The bytes in use outside the row group's pages, and the bytes allocated. */
size_t chunk_held(const chunk *c);
size_t chunk_capacity(const chunk *c);

/* Frees an empty chunk's memory. It can still be used. */
void chunk_release(chunk *c);
void row_group_release(row_group *g);
