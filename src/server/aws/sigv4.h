/* sigv4.h: checks AWS's Signature Version 4 on a request whose target is in canonical form. */
#pragma once

#include "server/server.h"

/* In AWS's own terms. */
typedef struct {
    const char *type;
    error err;
} sigv4_refusal;

/* What a request says of its signer. It borrows from the request. */
typedef struct {
    access_key key;
    span scope; /* DATE/REGION/SERVICE/aws4_request */
    span date, region, service;
    span signed_headers, signature;
    const char *time;
} sigv4_claim;

/* True if one of the server's keys signed this very request for `service`, within 15 minutes. */
MUST_USE bool sigv4_verify(server *s, const http_request *r, const char *service,
                           sigv4_claim *claim, sigv4_refusal *why);

/* The part of that which needs no body. It proves nothing but that the key's id is known. */
MUST_USE bool sigv4_check_headers(server *s, const http_request *r, const char *service,
                                  sigv4_claim *claim, sigv4_refusal *why);
