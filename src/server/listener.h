/* listener.h: serves HTTP on one listening socket. It keeps the limits on connections, time and
 * bodies, and hands whole requests to a handler. */
#pragma once

#include <stdatomic.h>

#include "server/bodies.h"
#include "server/http.h"

/* A connection's headers must fit in it, and half of it is read into at a time. */
#define CONNECTION_BYTES (64 * KIB)
enum { IDLE_SECONDS = 75, BODY_SECONDS = 300, STATUS_COUNT = 600 };

typedef struct {
    atomic_size_t connections;
    atomic_uint_least64_t replies[STATUS_COUNT]; /* by status */
} listener_counts;

typedef struct {
    size_t threads, max_connections;
    const char *tls_cert, *tls_key; /* PEM text, or NULL */
    body_pool *bodies;
    listener_counts *counts;

    void *context;
    /* Sees the headers, before the body is read. To refuse, it replies before it returns. */
    void (*admit)(void *context, http_request *r);
    /* Words a refusal of the listener's own, and replies before it returns. */
    void (*refuse)(http_request *r, unsigned status, const char *reason);
    void (*handle)(void *context, http_request *r);
} listener_options;

typedef struct listener listener;

/* Takes over `fd`, on failure too. What the options point to must outlive the listener. */
MUST_USE listener *listener_start(int fd, const listener_options *options, error *err);

/* Takes no more connections or requests. Both calls take NULL. */
void listener_stop(listener *l);

/* Stops, and waits until all whole requests are answered, and briefly for bodies on their way. */
void listener_close(listener *l);
