/* lambda.h: a Lambda function's ARN, and the parameters of Firehose's Lambda processor. */
#pragma once

#include "stream/firehose/config.h"

enum { MAX_RETRIES = 300 };

typedef struct {
    char text[32];
} region_name;

/* ERR_USAGE unless it is a Lambda function's ARN. */
MUST_USE bool lambda_arn_read(const char *arn, region_name *region, error *err);

/* Adds the parameters that were left out, as DescribeDeliveryStream shows all five. */
void lambda_processors_settle(struct json_t *destination);

/* Of a processor that has been settled. */
MUST_USE bool lambda_processor_read(const struct json_t *processor, firehose_config *c, error *err);
