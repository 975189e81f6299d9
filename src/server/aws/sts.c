#include "server/aws/sts.h"

#include "base/memory.h"
#include "server/aws/api.h"
#include "server/aws/sigv4.h"

#define NAMESPACE " xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\""

bool is_for_sts(const http_request *r) {
    const char *authorization = http_header(r, "Authorization");
    return authorization && strstr(authorization, "/sts/aws4_request") &&
           strcmp(http_method(r), "POST") == 0 && strcmp(http_target(r), "/") == 0;
}

/* Neither text may come from the request, as nothing escapes it. */
static void refuse(http_request *r, unsigned status, const char *code, const char *message) {
    char *xml = text_format("<ErrorResponse" NAMESPACE "><Error><Type>Sender</Type><Code>%s</Code>"
                            "<Message>%s</Message></Error></ErrorResponse>",
                            code, message);
    http_reply(r, status, "text/xml", span_of(xml));
    free(xml);
}

static void refuse_signature(http_request *r, const sigv4_refusal *why) {
    refuse(r, 403, why->type, "the request is not signed with a key of this server");
}

void sts_admit(server *s, http_request *r) {
    sigv4_claim claim;
    sigv4_refusal why;
    if (!sigv4_check_headers(s, r, "sts", &claim, &why))
        refuse_signature(r, &why);
}

static bool asks_for_identity(span form) {
    char *closed = text_format("&%.*s&", (int)MIN(form.len, 1024), (const char *)form.ptr);
    bool asks = strstr(closed, "&Action=GetCallerIdentity&");
    free(closed);
    return asks;
}

/* Every key belongs to the one account. */
void sts_handle(server *s, http_request *r) {
    sigv4_claim claim;
    sigv4_refusal why;
    if (!sigv4_verify(s, r, "sts", &claim, &why))
        refuse_signature(r, &why);
    else if (!asks_for_identity(http_body(r)))
        refuse(r, 400, "InvalidAction", "of STS, weir has only GetCallerIdentity");
    else
        http_reply(r, 200, "text/xml",
                   SPAN("<GetCallerIdentityResponse" NAMESPACE "><GetCallerIdentityResult>"
                        "<Arn>arn:aws:iam::" AWS_ACCOUNT ":root</Arn><UserId>" AWS_ACCOUNT
                        "</UserId>"
                        "<Account>" AWS_ACCOUNT "</Account>"
                        "</GetCallerIdentityResult></GetCallerIdentityResponse>"));
}
