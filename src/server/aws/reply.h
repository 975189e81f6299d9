/* reply.h: replies in AWS's JSON protocol. Each ends the request, from any thread. */
#pragma once

#include "server/http.h"

void aws_reply(http_request *r, span json);

/* `message_key` is how the service spells "message". */
void aws_reply_error(http_request *r, const char *message_key, const char *type,
                     const char *message);
