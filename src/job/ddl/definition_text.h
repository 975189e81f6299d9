/* definition_text.h: a table as the statements that make it, for Athena, Hive, Spark and weir. */
#pragma once

#include "base/buf.h"
#include "table/lake.h"

/* Appends CREATE EXTERNAL TABLE, or for a view CREATE VIEW, without a `;`. */
MUST_USE bool definition_add_create(const lake *l, const table_def *t, buf *out, error *err);

/* Appends the statements that register its partitions, if it needs any, each with `;`. */
MUST_USE bool definition_add_partitions(const lake *l, const table_def *t, buf *out, error *err);
