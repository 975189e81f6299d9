#include "stream/transform/function.h"

#include <pthread.h>

#include "base/members.h"
#include "base/memory.h"
#include "store/aws_service.h"
#include "store/http_client.h"
#include "stream/transform/command.h"

enum { HTTP_CONTENT_TOO_LARGE = 413 };

static struct {
    pthread_mutex_t lock;
    transform_function *items; /* the retired ones come last */
    size_t count, present_count;
    arena memory;
} known = {PTHREAD_MUTEX_INITIALIZER};

static const char *copy_text(const char *text, arena *memory) {
    return text ? arena_text(memory, span_of(text)) : NULL;
}

static const char **copy_list(const char **list, arena *memory) {
    size_t count = 0;
    while (list && list[count])
        count++;
    const char **copy =
        list ? (const char **)arena_allocate(memory, (count + 1) * sizeof *list) : NULL;
    for (size_t i = 0; i < count; i++)
        copy[i] = copy_text(list[i], memory);
    return copy;
}

static transform_function copy_function(transform_function f, arena *memory) {
    f.name = copy_text(f.name, memory);
    f.lambda = copy_text(f.lambda, memory);
    f.url = copy_text(f.url, memory);
    f.command = copy_list(f.command, memory);
    f.variables = copy_list(f.variables, memory);
    f.folder = copy_text(f.folder, memory);
    f.obstacle = copy_text(f.obstacle, memory);
    return f;
}

static const transform_function *find_among(const transform_function *functions, size_t count,
                                            const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

void functions_configure(const transform_function *functions, size_t count) {
    arena memory = {0};
    transform_function *items = NULL;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        *PUSH(items, total) = copy_function(functions[i], &memory);
    pthread_mutex_lock(&known.lock);
    for (size_t i = 0; i < known.count; i++)
        if (!find_among(functions, count, known.items[i].name))
            *PUSH(items, total) = copy_function(known.items[i], &memory);
    free(known.items);
    arena_free(&known.memory);
    known.items = items;
    known.count = total;
    known.present_count = count;
    known.memory = memory;
    pthread_mutex_unlock(&known.lock);
}

bool function_find(const char *name, bool takes_retired, arena *memory, transform_function *out) {
    pthread_mutex_lock(&known.lock);
    const transform_function *found =
        find_among(known.items, takes_retired ? known.count : known.present_count, name);
    if (found)
        *out = copy_function(*found, memory);
    pthread_mutex_unlock(&known.lock);
    return found != NULL;
}

bool function_take_reply(void *context, span bytes, error *err) {
    function_call *call = context;
    if (call->reply.len + bytes.len > MAX_PAYLOAD_BYTES) {
        call->failure = FAILURE_SIZE;
        return fail(err, ERR_IO, "its reply is larger than 6 MiB");
    }
    buf_add_span(&call->reply, bytes);
    return true;
}

static http_call request_for(function_call *call) {
    return (http_call){.method = "POST",
                       .body = call->event,
                       .sink = function_take_reply,
                       .context = call,
                       .most_seconds = (unsigned)call->function->timeout_seconds,
                       .is_cancelled = call->is_cancelled,
                       .is_repeatable = true};
}

static bool fail_as_function(function_call *call, error *err) {
    json_t *body = json_loads(buf_text(&call->reply), 0, NULL);
    const char *type = member_text(body, "errorType");
    /* Lambda's own limit on a reply is met first. */
    call->failure = strstr(type, "ResponseSizeTooLarge") ? FAILURE_SIZE : FAILURE_FUNCTION;
    fail(err, ERR_IO, "the function raised %.80s: %.400s", *type ? type : "an error",
         member_text(body, "errorMessage"));
    json_decref(body);
    return false;
}

/* Frees the response. `ok` says that the call got through. */
static bool end_http_call(function_call *call, bool ok, http_response *response, error *err) {
    if (ok && http_response_header(response, "X-Amz-Function-Error"))
        ok = fail_as_function(call, err);
    /* A web server may take less than Lambda does. */
    if (response->status == HTTP_CONTENT_TOO_LARGE)
        call->failure = FAILURE_SIZE;
    http_response_free(response);
    return ok;
}

static bool call_lambda(function_call *call, error *err) {
    const char *arn = call->function->lambda;
    region_name region;
    http_call request = request_for(call);
    http_response response = {0};
    bool ok = lambda_arn_read(arn, &region, err) &&
              aws_lambda_invoke(arn, region.text, &request, &response, err);
    return end_http_call(call, ok, &response, err);
}

/* Even the host's name may be all that keeps others out. */
static bool hide_host(error *err) {
    static const char start[] = "no answer from ";
    const char *host = err->text + strlen(start);
    const char *end =
        span_starts_with(span_of(err->text), SPAN("no answer from ")) ? strstr(host, ": ") : NULL;
    if (!end)
        return err->code == ERR_IO && strstr(err->text, "the reply from")
                   ? fail(err, ERR_IO, "its refusal is too large")
                   : false;
    size_t len = (size_t)(end - host);
    buf text = {0};
    for (const char *at = end + 2; *at;) {
        bool is_host = len && strncmp(at, host, len) == 0;
        buf_add(&text, is_host ? "the host" : at, is_host ? strlen("the host") : 1);
        at += is_host ? len : 1;
    }
    fail(err, ERR_IO, "no answer from its URL: %s", buf_text(&text));
    buf_free(&text);
    return false;
}

/* The body of a refusal is not shown, since it may quote the URL. */
static bool call_url(function_call *call, error *err) {
    http_call request = request_for(call);
    request.url = call->function->url;
    request.headers = (const char *const[]){"Content-Type: application/json", NULL};
    http_response response = {0};
    bool ok = (http_fetch(&request, &response, err) || hide_host(err)) &&
              (response.status / 100 == 2 ||
               fail(err, ERR_IO, "its URL answered with HTTP status %u", response.status));
    return end_http_call(call, ok, &response, err);
}

bool function_invoke(function_call *call, error *err) {
    const transform_function *f = call->function;
    call->reply.len = 0;
    call->failure = FAILURE_INVOCATION;
    return f->command ? local_command_call(call, err)
           : f->url   ? call_url(call, err)
                      : call_lambda(call, err);
}
