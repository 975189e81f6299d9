#include "store/s3_store.h"

#include "base/memory.h"
#include "base/threads.h"
#include "store/buckets.h"
#include "store/s3_call.h"

enum { CALLS_AT_ONCE = 16 };

typedef struct {
    store base;
    char *url;
} s3_store;

/* Puts `files`, or without them removes `keys`. After a failure it starts no more, and awaits what
 * is under way, so that nothing lands behind the caller's back. */
static bool change(const s3_store *s, const store_upload *files, const char *const *keys,
                   size_t count, error *err) {
    s3_call *calls[CALLS_AT_ONCE];
    int signal_before = interrupt_signal();
    bool ok = true;
    error later;
    for (size_t started = 0, ended = 0; ended < started || (ok && started < count);) {
        if (ok && started < count && started - ended < CALLS_AT_ONCE) {
            if (!signal_before && !(ok = interrupt_check(err)))
                continue;
            char *url = text_format("%s/%s", s->url, files ? files[started].key : keys[started]);
            calls[started % CALLS_AT_ONCE] =
                s3_start(&(s3_request){.operation = files ? S3_PUT : S3_DELETE,
                                       .url = url,
                                       .path = files ? files[started].path : NULL});
            started++;
            free(url);
        } else {
            s3_call *call = calls[ended++ % CALLS_AT_ONCE];
            error *failure = ok ? err : &later;
            ok &= s3_wait(call, failure) || (!files && failure->code == ERR_NOT_FOUND);
            s3_release(call);
        }
    }
    return ok;
}

static bool s3_put(store *s, const store_upload *files, size_t count, error *err) {
    return change((s3_store *)s, files, NULL, count, err);
}

static bool s3_remove(store *s, const char *const *keys, size_t count, error *err) {
    return change((s3_store *)s, NULL, keys, count, err);
}

bool s3_list(const char *url, bool (*visit)(void *context, const s3_object *object), void *context,
             error *err) {
    s3_page page = {0};
    int signal_before = interrupt_signal();
    bool ok, wants_more = true;
    do {
        s3_call *call =
            s3_start(&(s3_request){.operation = S3_LIST, .url = url, .token = page.next_token});
        s3_page_free(&page);
        const s3_reply *reply = s3_wait(call, err);
        ok =
            reply && (signal_before || interrupt_check(err)) &&
            (s3_page_parse(buf_span(&reply->body), &page, err) || wrap(err, "cannot list %s", url));
        s3_release(call);
        for (size_t i = 0; ok && wants_more && i < page.count; i++)
            wants_more = visit(context, &page.objects[i]);
    } while (ok && wants_more && page.next_token);
    s3_page_free(&page);
    return ok;
}

typedef struct {
    store_visitor *visit;
    void *context;
    span prefix;
} listing;

static bool visit_object(void *context, const s3_object *object) {
    const listing *l = context;
    return !span_starts_with(span_of(object->key), l->prefix) ||
           l->visit(l->context, &(store_entry){object->key + l->prefix.len, object->size});
}

static bool s3_list_all(store *s, store_visitor *visit, void *context, error *err) {
    char *url = text_format("%s/", ((s3_store *)s)->url);
    s3_url parts;
    bool ok = s3_url_parse(url, &parts, err) &&
              s3_list(url, visit_object, &(listing){visit, context, span_of(parts.key)}, err);
    free(url);
    return ok;
}

static void s3_close(store *s) {
    free(((s3_store *)s)->url);
    free(s);
}

store *s3_store_open(const char *url) {
    s3_store *s = NEW(s3_store);
    *s = (s3_store){{s3_put, s3_remove, s3_list_all, s3_close}, text_copy(url)};
    return &s->base;
}
