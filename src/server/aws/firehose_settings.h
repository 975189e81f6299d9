/* firehose_settings.h: a Firehose stream's stored description, to and from the API's forms. */
#pragma once

#include "server/aws/api.h"

/* Turns the error of a check into AWS's exception for it. Returns false. */
bool firehose_refuse(aws_call *call);

/* Checks a description, and the table, bucket and jq that it names. Fills in its defaults, and sets
 * the stream's `firehose` and buffer limits from it. */
MUST_USE bool firehose_settings_apply(aws_call *call, json_t *description, stream_def *s);

/* Applies an S3DestinationUpdate or ExtendedS3DestinationUpdate to a destination. */
void firehose_settings_merge(json_t *destination, json_t *update);

/* A new DestinationDescription. */
json_t *firehose_settings_describe(const json_t *destination);

#define FIREHOSE_DESTINATION_ID "destinationId-000000000001"
