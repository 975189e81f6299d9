/* remarks.h: what clients note about a table for their own use: partition indexes and column
 * statistics. weir keeps them and gives them back, and acts on neither. */
#pragma once

#include "server/aws/api.h"

/* A PartitionIndex, in the caller's write transaction. */
MUST_USE bool glue_add_index(aws_call *call, const table_def *t, const json_t *index);
