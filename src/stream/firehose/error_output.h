/* error_output.h: what becomes of a Firehose stream's rejects. */
#pragma once

#include "stream/firehose/config.h"
#include "stream/staged.h"

/* The kind of the rejects of a stream whose conversion table is missing. */
#define KIND_SCHEMA "schema"

typedef struct {
    const stage_request *request;
    const firehose_config *config;
    const zone *timezone;
} error_output_options;

/* Adds an object for each type of error among the staged rejects, unless they are being replayed.
 * Then gives the rejects their records in the form that the stream takes them in. */
MUST_USE bool error_output_stage(const error_output_options *options, staged_range *staged,
                                 error *err);
