/* inside.h: what a listener's files share. A loop is one thread with its connections. A round of it
 * reads from all that are ready, appends a frame for each stream, and writes once to each. */
#pragma once

#include <netinet/in.h>
#include <pthread.h>
#include <sys/queue.h>

#include "server/endpoint.h"
#include "server/tcp/channel.h"
#include "server/tcp/listener.h"

#define READ_BYTES (256 * KIB)
#define KEPT_BYTES KIB /* an idle connection keeps no larger buffer */

typedef struct tcp_loop tcp_loop;
typedef struct tcp_batch tcp_batch;

typedef union {
    struct sockaddr any;
    struct sockaddr_in6 largest;
} peer_address;

typedef enum {
    PHASE_HANDSHAKE,
    PHASE_OPEN,
    PHASE_DRAINING,  /* nothing more is read, and what is being stored will be answered */
    PHASE_CLOSING,   /* the last answers are being sent */
    PHASE_LINGERING, /* a close with bytes unread would reset it, and could lose those answers */
    PHASE_CLOSED,    /* it is freed once no batch knows it */
} tcp_phase;

struct tcp_connection {
    tcp_loop *loop;
    LIST_ENTRY(tcp_connection) in_loop;
    TAILQ_ENTRY(tcp_connection) in_paused;
    tcp_connection *next_touched;
    channel channel;
    struct event *readable, *writable;
    peer_address peer;

    tcp_phase phase;
    bool is_admitted, is_paused, is_touched, is_reading;
    bool is_known;  /* to the protocol, between on_open and on_close */
    bool is_broken; /* nothing more can be sent */
    bool calls_again;
    bool is_ended; /* by the listener, for this reason: */
    tcp_ending ending;
    span name; /* that it has claimed; owned */
    atomic_bool is_displaced;
    char *key_id, *key_secret; /* that admitted it; or NULL */

    buf input, output;
    size_t input_taken; /* only while `calls_again` */
    size_t counted;     /* of those two, in the loop's `held` */
    size_t received;    /* since its last progress, or before admission in all */

    buf stores; /* a queue of what awaits on_stored; see batches.c */
    size_t storing;

    /* In seconds of the loop's clock. */
    double phase_began, heard, progressed, written, ended;
    unsigned silence;

    _Alignas(max_align_t) uint8_t state[];
};

typedef struct {
    int fd;
    peer_address peer;
} arrival;

struct tcp_loop {
    tcp_listener *listener;
    const tcp_protocol *protocol;
    pthread_t thread;
    struct event_base *base;
    struct event *woken, *tick, *retry, *acceptable; /* only the first loop accepts */
    int wake_fd;

    config_listener settings;
    double now;       /* these are read once a round */
    int64_t wall_now; /* microseconds; 0 until the round's first event */
    bool is_stopping;
    buf incoming, scratch[TCP_SCRATCH_COUNT];

    LIST_HEAD(, tcp_connection) connections;
    TAILQ_HEAD(paused_connections, tcp_connection) paused;
    tcp_connection *touched; /* those that the end of the round must look at */

    tcp_batch *open_batches, *spare_batches;
    tcp_batch *first_queued, *last_queued; /* these wait for room in a log */
    size_t spare_count;
    buf spans;

    /* Bytes in buffers, and on their way to the disk. Each has `memory` to itself. */
    size_t held, storing, memory;
    /* When the buffers are full, this one alone may finish its packet, so that they empty again. */
    tcp_connection *overdrawn;
    double overdrawn_since;

    uint64_t counts[TCP_COUNTER_COUNT];
    atomic_uint_least64_t published[TCP_COUNTER_COUNT];

    pthread_mutex_t lock; /* for the rest, which other threads leave for it */
    pthread_cond_t has_reloaded;
    bool is_woken, must_stop, has_displaced, has_ended;
    const config_listener *fresh_settings;
    tcp_batch *answered;
    arrival *arrivals;
    size_t arrival_count;
};

struct tcp_listener {
    server *server;
    tcp_options options;
    endpoint endpoint;
    SSL_CTX *tls;
    tcp_loop *loops;
    size_t opened, started, turn;
    atomic_size_t connections;

    pthread_mutex_t names_lock; /* taken before a loop's */
    void *names;                /* a tsearch tree of connections */

    pthread_mutex_t log_lock; /* for the rest */
    double log_period;
    size_t logged, unlogged;
};

/* listener.c */
/* Logs a line, unless there are too many. `peer` may be NULL. */
PRINTF(4)
void listener_warn(tcp_loop *l, const char *event, const peer_address *peer, const char *format,
                   ...);
void listener_complain(tcp_loop *l, const peer_address *peer, const char *reason); /* of a close */
void listener_report_unlogged(tcp_listener *l, double now);
void listener_accept(int fd, short what, void *loop);

/* loop.c */
MUST_USE bool tcp_loop_open(tcp_listener *owner, tcp_loop *l, error *err);
void *tcp_loop_run(void *loop);
void tcp_loop_close(tcp_loop *l);
void tcp_loop_read_clocks(tcp_loop *l);
void tcp_loop_wake(tcp_loop *l); /* under its lock */

/* connection.c */
void connection_open(tcp_loop *l, const arrival *a);
void connection_end(tcp_connection *c, tcp_ending why);
void connection_end_soon(tcp_connection *c, tcp_ending why); /* once it has taken what has come */
void connection_touch(tcp_connection *c);
void connection_forget(tcp_connection *c); /* calls on_close, if that is due */
void connection_settle(tcp_connection *c); /* writes, and moves it on; may free it */
void connection_check_time(tcp_connection *c);
void connection_resume(tcp_connection *c); /* one that is paused, if there is room now */

/* admission.c */
void connection_check_key(tcp_connection *c);
void connection_drop_name(tcp_connection *c);

/* batches.c */
void batches_append(tcp_loop *l);
void batches_answer(tcp_batch *answered);
void batches_free(tcp_loop *l);
