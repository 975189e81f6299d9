/* glue_storage.h: the format of one of weir's own tables, in Hive's terms. */
#pragma once

#include <jansson.h>

#include "catalog/tables.h"

#define LAZY_SIMPLE_SERDE "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

typedef struct {
    const char *classification, *input, *output, *serde;
} hive_format;

hive_format hive_format_of(const format *f);

/* Adds what says how the files are read to a TableInput that has Parameters and a
 * StorageDescriptor, and puts the Columns of the latter in the files' order. */
void glue_describe_format(const table_def *t, json_t *input);
