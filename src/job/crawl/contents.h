/* contents.h: the format and the columns of files that are already there. */
#pragma once

#include <jansson.h>

#include "convert/convert.h"
#include "store/input.h"

/* A zeroed one knows of no file, and is safe to free. */
typedef struct {
    const format *format; /* Parquet, JSON Lines or CSV */
    field schema;
    json_t *mappings; /* OpenX's parameters for fields that are not named as their keys; or NULL */
    csv_style csv;
    bool has_quotes; /* a CSV file quotes some value */
    bool is_lines;   /* one column holds each line, so no file needs reading */
} contents;

void contents_free(contents *c);

/* Reads the files whole, or of Parquet the schemas, and adds their columns. Where types differ it
 * takes one that holds both. A file of another format is ERR_INPUT, and is named. */
MUST_USE bool contents_add(contents *c, input_list *files, const convert_options *options,
                           error *err);

/* The part of that which reads CSV. */
MUST_USE bool contents_add_csv(contents *c, const input_list *files, size_t memory, error *err);
