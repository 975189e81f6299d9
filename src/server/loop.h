/* loop.h: what listener.c and http.c share. A loop is one thread with its own libmicrohttpd daemon,
 * and only that thread calls the daemon: its internal epoll thread can hang with many connections.
 * A request's connection is suspended from its last byte until its reply. */
#pragma once

#include <pthread.h>

#include "query/httpd_api.h"
#include "server/listener.h"

enum { MAX_LINGERING = 32 };

typedef struct {
    listener *listener;
    const listener_options *options;
    struct MHD_Daemon *daemon;
    pthread_t thread;
    int wake_fd;
    atomic_size_t wakers; /* threads that have handed over a reply, and will still use `wake_fd` */
    bool is_stopping;
    size_t open_requests, suspended_requests;

    struct {
        int fd;
        double until;
    } lingering[MAX_LINGERING];
    size_t lingering_count;

    pthread_mutex_t lock; /* for the next */
    http_request *replied;
} loop;

void loop_wake(loop *l);

/* Reads on from a connection that was refused before its body. Closing it at once would reset it,
 * and a client that is still sending would see that and not the reply. */
void loop_linger(loop *l, int fd);

/* A daemon without a listening socket, or NULL. */
struct MHD_Daemon *http_daemon_start(loop *l);

/* Resumes the connections that have got their replies since the last call. */
void http_resume_replied(loop *l);
