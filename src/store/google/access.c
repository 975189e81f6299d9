#include "store/google/access.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/threads.h"
#include "store/google/key.h"

enum {
    RENEW_EARLY_SECONDS = 300,
    LAST_SECONDS = 30,        /* of a token's life, in which it is not given out */
    RENEW_AGAIN_SECONDS = 10, /* after a failure, while the old token still serves */
    SILENCE_SECONDS = 10,     /* less than any caller's patience */
    USUAL_LIFE_SECONDS = 3600,
};

typedef struct {
    char *text;               /* or NULL */
    double renew_at, ends_at; /* on the wall clock, which runs on while a machine sleeps */
} token;

typedef struct identity {
    struct identity *next;
    char *credentials;
    token token;
    bool is_renewing;
    uint64_t renewals; /* that have ended */
    error failure;     /* of the last renewal, for those who waited for it */
} identity;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t renewed;
    identity *first;
} cache = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static double seconds_now(void) {
    return (double)clock_now() / 1e6;
}

static json_t *parse_body(const http_response *reply) {
    return json_loadb((const char *)reply->body.ptr, reply->body.len, 0, NULL);
}

static bool read_token(const http_response *reply, double asked_at, token *out, error *err) {
    json_t *body = parse_body(reply);
    const char *text = member_text(body, "access_token"), *refusal = member_text(body, "error");
    double life = json_number_value(json_object_get(body, "expires_in"));
    if (life <= 0)
        life = USUAL_LIFE_SECONDS;
    error_code code = reply->status == 200 || google_is_transient(reply) ? ERR_IO : ERR_USAGE;
    bool ok = reply->status == 200 && *text;
    if (ok)
        *out = (token){text_copy(text), asked_at + life - MIN(RENEW_EARLY_SECONDS, life / 2),
                       asked_at + life - MIN(LAST_SECONDS, life / 4)};
    else if (*refusal)
        fail(err, code, "Google gave no token for it: %.300s (%.60s)",
             member_text(body, "error_description"), refusal);
    else
        fail(err, code, "Google gave no token for it, and HTTP status %u", reply->status);
    json_decref(body);
    return ok;
}

/* One attempt: each caller repeats it for as long as it would its own request. The key is read
 * anew, so a rotated one is picked up. */
static bool fetch_token(const char *credentials, bool outlasts_signal, token *out, error *err) {
    static const char *const headers[] = {"Content-Type: application/x-www-form-urlencoded", NULL};
    token_request request;
    bool ok = token_request_make(credentials, SILENCE_SECONDS, &request, err);
    http_call call = {.method = "POST",
                      .url = request.url,
                      .headers = headers,
                      .body = buf_span(&request.form),
                      .silence_seconds = SILENCE_SECONDS,
                      .outlasts_signal = outlasts_signal};
    http_response reply = {0};
    double asked_at = seconds_now();
    ok = ok && http_fetch(&call, &reply, err);
    if (ok)
        http_response_hide(&reply, request.secret);
    ok = ok && read_token(&reply, asked_at, out, err);
    http_response_free(&reply);
    token_request_free(&request);
    return ok || (err->code != ERR_INTERRUPTED && wrap(err, "the Google key %s", credentials));
}

/* The caller of these three holds the lock. */
static identity *identity_of(const char *credentials) {
    identity *who = cache.first;
    while (who && strcmp(who->credentials, credentials) != 0)
        who = who->next;
    if (!who) {
        who = NEW(identity);
        *who = (identity){cache.first, text_copy(credentials)};
        cache.first = who;
    }
    return who;
}

static bool still_serves(const identity *who) {
    return seconds_now() < who->token.ends_at;
}

static void renew(identity *who, bool outlasts_signal) {
    token fresh = {0};
    error failure = {0};
    who->is_renewing = true;
    pthread_mutex_unlock(&cache.lock);
    bool ok = fetch_token(who->credentials, outlasts_signal, &fresh, &failure);
    pthread_mutex_lock(&cache.lock);
    if (ok) {
        free(who->token.text);
        who->token = fresh;
    } else {
        who->token.renew_at = MIN(seconds_now() + RENEW_AGAIN_SECONDS, who->token.ends_at);
    }
    who->failure = ok ? (error){0} : failure;
    who->is_renewing = false;
    who->renewals++;
    pthread_cond_broadcast(&cache.renewed);
}

/* One thread renews. The others go on with the old token if it serves, or share the outcome.
 * `refused` is a token that Google has just turned down, or NULL. */
static char *get_token(const char *credentials, const char *refused, bool outlasts_signal,
                       error *err) {
    if (!credentials)
        credentials = getenv("GOOGLE_APPLICATION_CREDENTIALS");
    if (!credentials || !*credentials) {
        fail(err, ERR_USAGE,
             "there are no Google credentials: set GOOGLE_APPLICATION_CREDENTIALS to the path of a "
             "key file, or give `credentials` in weir.yaml");
        return NULL;
    }
    if (!google_credentials_check(credentials, err))
        return NULL;
    pthread_mutex_lock(&cache.lock);
    identity *who = identity_of(credentials);
    if (refused && who->token.text && strcmp(refused, who->token.text) == 0)
        who->token.renew_at = who->token.ends_at = 0;
    if (!who->is_renewing && seconds_now() >= who->token.renew_at)
        renew(who, outlasts_signal);
    for (uint64_t seen = who->renewals;
         who->is_renewing && who->renewals == seen && !still_serves(who);)
        pthread_cond_wait(&cache.renewed, &cache.lock);
    char *text = still_serves(who) || !who->failure.code ? text_copy(who->token.text) : NULL;
    if (!text)
        *err = who->failure;
    pthread_mutex_unlock(&cache.lock);
    return text;
}

static bool fetch_with(const char *bearer, const http_call *call, http_response *out, error *err) {
    size_t count = 0;
    while (call->headers && call->headers[count])
        count++;
    char *authorization = text_format("Authorization: Bearer %s", bearer);
    const char **headers = NEW_ARRAY(const char *, count + 2);
    for (size_t i = 0; i < count; i++)
        headers[i] = call->headers[i];
    headers[count] = authorization;
    http_call authorized = *call;
    authorized.headers = headers;
    authorized.is_repeatable = true;
    bool ok = http_fetch(&authorized, out, err);
    http_response_hide(out, bearer);
    free((void *)headers);
    free(authorization);
    return ok;
}

bool google_try(const char *credentials, const http_call *call, http_response *out, error *err) {
    char *bearer = get_token(credentials, NULL, call->outlasts_signal, err);
    bool ok = bearer && fetch_with(bearer, call, out, err);
    if (ok && out->status == 401) {
        char *refused = bearer;
        bearer = get_token(credentials, refused, call->outlasts_signal, err);
        free(refused);
        ok = bearer && fetch_with(bearer, call, out, err);
    }
    free(bearer);
    return ok;
}

static const char *reason_of(const json_t *body) {
    const json_t *fault = json_object_get(body, "error");
    const char *reason = member_text(json_array_get(json_object_get(fault, "errors"), 0), "reason");
    return *reason ? reason : member_text(fault, "status");
}

bool google_reason_is_transient(const char *reason, const char *message) {
    static const char *const reasons[] = {"backendError", "internalError", "badGateway",
                                          "jobBackendError", "jobInternalError", "tableUnavailable",
                                          /* OAuth's */
                                          "internal_failure", "server_error",
                                          "temporarily_unavailable"};
    for (size_t i = 0; i < COUNT(reasons); i++)
        if (strcmp(reason, reasons[i]) == 0)
            return true;
    /* Most quotas last for the day. Only the message tells those on a rate from them. */
    if (strcmp(reason, "quotaExceeded") == 0)
        return strstr(message, "per second") || strstr(message, "per minute");
    return strcasestr(reason, "rateLimitExceeded");
}

bool google_is_transient(const http_response *reply) {
    if (reply->status / 100 != 4)
        return reply->status >= 500 && reply->status != 501;
    json_t *body = parse_body(reply);
    const char *message = member_text(json_object_get(body, "error"), "message");
    /* The token endpoint gives its reason in either of the last two places. */
    bool is_transient = reply->status == 408 || reply->status == 429 ||
                        google_reason_is_transient(reason_of(body), message) ||
                        google_reason_is_transient(member_text(body, "error"), "") ||
                        google_reason_is_transient(member_text(body, "error_description"), "");
    json_decref(body);
    return is_transient;
}

bool google_fetch(const char *credentials, const http_call *call, http_response *out, error *err) {
    for (backoff pauses = {.most_seconds = call->patience_seconds,
                           .is_cancelled = call->is_cancelled};
         ;) {
        bool is_answered = google_try(credentials, call, out, err);
        if (is_answered && !google_is_transient(out))
            return true;
        if (is_answered)
            google_fail(out, err);
        if (err->code != ERR_IO || !backoff_pause(&pauses, err))
            return false;
    }
}

bool google_fail(const http_response *reply, error *err) {
    error_code code = reply->status == 404   ? ERR_NOT_FOUND
                      : reply->status == 409 ? ERR_EXISTS
                      : reply->status == 412 ? ERR_CONFLICT
                                             : ERR_IO;
    json_t *body = parse_body(reply);
    const char *message = member_text(json_object_get(body, "error"), "message");
    if (*message && *reason_of(body))
        fail(err, code, "%.500s (%.60s)", message, reason_of(body));
    else if (*message)
        fail(err, code, "%.500s (HTTP status %u)", message, reply->status);
    else
        fail(err, code, "Google answered with HTTP status %u", reply->status);
    json_decref(body);
    return false;
}
