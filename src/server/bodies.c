#include "server/bodies.h"

#include <pthread.h>

#include "base/memory.h"

/* A class's buffers have room for a power of two of bytes, or for the limit. */
enum { SMALLEST = 2 * KIB, CLASS_COUNT = 14 };
_Static_assert((size_t)SMALLEST << (CLASS_COUNT - 1) == MAX_BODY_BYTES, "a class for each size");

struct body_pool {
    pthread_mutex_t lock;
    size_t memory, limit, used, spare_bytes;
    buf spare[CLASS_COUNT]; /* each holds the next at its start */
};

static size_t class_of(size_t size) {
    size_t class = 0;
    while ((size_t)SMALLEST << class < size)
        class++;
    return class;
}

static size_t room_of(const buf *body) {
    return body->ptr ? body->capacity - 1 : 0;
}

static buf take_spare(body_pool *p, size_t class) {
    buf taken = p->spare[class];
    if (taken.ptr)
        memcpy(&p->spare[class], taken.ptr, sizeof(buf));
    p->spare_bytes -= room_of(&taken);
    return taken;
}

static void shed_spares(body_pool *p, size_t bytes_to_keep) {
    for (size_t class = CLASS_COUNT; class-- > 0;) {
        while (p->spare[class].ptr && p->spare_bytes > bytes_to_keep) {
            buf shed = take_spare(p, class);
            buf_free(&shed);
        }
    }
}

body_pool *body_pool_new(size_t memory) {
    body_pool *p = NEW(body_pool);
    *p = (body_pool){PTHREAD_MUTEX_INITIALIZER, memory, MIN(MAX_BODY_BYTES, memory / 2)};
    return p;
}

void body_pool_free(body_pool *p) {
    if (p)
        shed_spares(p, 0);
    free(p);
}

size_t body_pool_limit(const body_pool *p) {
    return p->limit;
}

size_t body_pool_used(body_pool *p) {
    pthread_mutex_lock(&p->lock);
    size_t used = p->used;
    pthread_mutex_unlock(&p->lock);
    return used;
}

bool body_reserve(body_pool *p, buf *body, size_t size) {
    assert(size <= p->limit);
    if (size < body->capacity)
        return true;
    size_t class = class_of(size), room = MIN((size_t)SMALLEST << class, p->limit);
    buf larger = {0};
    pthread_mutex_lock(&p->lock);
    /* What it outgrows is not counted, so that a body and its unpacked text always fit. */
    bool fits = p->used - room_of(body) + room <= p->memory;
    if (fits) {
        larger = take_spare(p, class);
        p->used += room;
        shed_spares(p, p->memory - MIN(p->used, p->memory));
    }
    pthread_mutex_unlock(&p->lock);
    if (!fits)
        return false;
    buf_reserve(&larger, room);
    if (body->ptr)
        buf_add_span(&larger, buf_span(body));
    body_release(p, body);
    *body = larger;
    return true;
}

void body_release(body_pool *p, buf *body) {
    if (!body->ptr)
        return;
    size_t room = room_of(body);
    assert(room <= p->limit);
    buf *first = &p->spare[class_of(room)];
    body->len = 0;
    pthread_mutex_lock(&p->lock);
    memcpy(body->ptr, first, sizeof(buf));
    *first = *body;
    p->used -= room;
    p->spare_bytes += room;
    pthread_mutex_unlock(&p->lock);
    *body = (buf){0};
}
