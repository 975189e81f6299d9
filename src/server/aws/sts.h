/* sts.h: GetCallerIdentity, from which tools learn the account that they put in ids and ARNs. */
#pragma once

#include "server/server.h"

/* STS has no X-Amz-Target, so only a request's signature says that it is meant. */
bool is_for_sts(const http_request *r);

/* As aws_admit and aws_handle. */
void sts_admit(server *s, http_request *r);
void sts_handle(server *s, http_request *r);
