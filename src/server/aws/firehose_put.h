/* firehose_put.h: PutRecord and PutRecordBatch. A call is stored whole or not at all, and is
 * answered once it would survive power loss. */
#pragma once

#include "server/server.h"

#define FIREHOSE_NO_STREAM "Firehose %s not found under account " AWS_ACCOUNT

void firehose_put_record(server *s, http_request *r);
void firehose_put_record_batch(server *s, http_request *r);
