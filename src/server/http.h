/* http.h: a request and its reply, as handlers see them. */
#pragma once

#include "base/file.h"

/* It lives until it has been replied to, even if its client has gone. */
typedef struct http_request http_request;

const char *http_method(const http_request *r);

/* As sent: the path and query, still escaped. */
const char *http_target(const http_request *r);

/* The name is in any case. NULL if there is none. */
const char *http_header(const http_request *r, const char *name);

/* A value in the target's query, unescaped; NULL if there is none. */
const char *http_parameter(const http_request *r, const char *name);
size_t http_parameter_count(const http_request *r);

/* Whether the client has closed its connection. For a request that is being handled. */
bool http_client_is_gone(const http_request *r);

/* Going by its headers. */
bool http_has_body(const http_request *r);

/* Whole and as sent, padded and followed by a NUL. A handler may change its bytes. */
span http_body(const http_request *r);

/* These copy their text. */
void http_add_header(http_request *r, const char *name, const char *value);

/* Ends the request. Call it exactly once, from any thread. */
void http_reply(http_request *r, unsigned status, const char *content_type, span body);

/* The same with a range of a file, which is sent as the client takes it, and may be closed and
 * removed at once. On failure the request still awaits its reply. */
MUST_USE bool http_reply_file(http_request *r, unsigned status, const char *content_type,
                              const file *body, uint64_t offset, uint64_t len, error *err);
