/* glue_storage.h: the format of one of weir's own tables, in Hive's terms. */
#pragma once

#include <jansson.h>

#include "catalog/tables.h"

/* Adds what says how the files are read to a TableInput that has Parameters and a
 * StorageDescriptor, and puts the Columns of the latter in the files' order. */
void glue_describe_format(const table_def *t, json_t *input);
