/* athena.h: the Athena API, and the part of S3's that serves its result files. */
#pragma once

#include "server/server.h"

typedef struct athena athena;

MUST_USE athena *athena_open(server *s, error *err);

/* Call it once the requests are answered and the SQL jobs have ended. Takes NULL. */
void athena_close(athena *a);

/* Whether the request is signed as one to S3. The other two are as aws_admit and aws_handle. */
bool is_for_result_files(const http_request *r);
void result_files_admit(server *s, http_request *r);
void result_files_handle(server *s, http_request *r);
