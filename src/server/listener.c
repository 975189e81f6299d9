#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/loop.h"

enum {
    SURPLUS_CONNECTIONS = 64, /* past the limit, these are told so, and any more are just closed */
    LINGER_SECONDS = 5,
    STOP_SECONDS = 2,
    TICK_MILLISECONDS = 100,
};

struct listener {
    listener_options options;
    int fd;
    loop *loops;
    size_t started;
    atomic_size_t turn; /* loops take turns to accept, which spreads connections evenly */
    atomic_bool is_stopping;
};

void loop_wake(loop *l) {
    eventfd_write(l->wake_fd, 1);
}

void loop_linger(loop *l, int fd) {
    int copy = l->lingering_count < MAX_LINGERING ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    l->lingering[l->lingering_count].fd = copy;
    l->lingering[l->lingering_count++].until = clock_seconds() + LINGER_SECONDS;
}

static void drain_lingering(loop *l) {
    for (size_t i = l->lingering_count; i-- > 0;) {
        uint8_t unwanted[64 * KIB];
        ssize_t got = recv(l->lingering[i].fd, unwanted, sizeof unwanted, MSG_DONTWAIT);
        if ((got > 0 || (got < 0 && errno == EAGAIN)) && clock_seconds() < l->lingering[i].until)
            continue;
        close(l->lingering[i].fd);
        l->lingering[i] = l->lingering[--l->lingering_count];
    }
}

/* False if the system has no room for a connection. */
static bool accept_one(loop *l) {
    listener *owner = l->listener;
    struct sockaddr_storage peer;
    socklen_t len = sizeof peer;
    int fd = accept4(owner->fd, (struct sockaddr *)&peer, &len, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    if (l->options->counts->connections < l->options->max_connections + SURPLUS_CONNECTIONS)
        httpd.add_connection(l->daemon, fd, (struct sockaddr *)&peer, len);
    else
        close(fd);
    size_t next = (owner->turn + 1) % l->options->threads;
    owner->turn = next;
    if (&owner->loops[next] != l)
        loop_wake(&owner->loops[next]);
    return true;
}

/* Waits for work, and does the part of it that is not the daemon's. False as accept_one. */
static bool wait_for_work(loop *l, bool may_accept) {
    listener *owner = l->listener;
    enum { DAEMON, WAKE, LISTEN, LINGERING };
    bool has_turn = &owner->loops[atomic_load(&owner->turn)] == l;
    struct pollfd fds[LINGERING + MAX_LINGERING] = {
        [DAEMON] = {httpd.get_daemon_info(l->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
        [WAKE] = {l->wake_fd, POLLIN},
        [LISTEN] = {may_accept && has_turn ? owner->fd : -1, POLLIN},
    };
    for (size_t i = 0; i < l->lingering_count; i++)
        fds[LINGERING + i] = (struct pollfd){l->lingering[i].fd, POLLIN};
    int timeout = httpd.get_timeout_i(l->daemon);
    if ((!may_accept || l->lingering_count) && (timeout < 0 || timeout > TICK_MILLISECONDS))
        timeout = TICK_MILLISECONDS;
    poll(fds, LINGERING + l->lingering_count, timeout);

    eventfd_t ignored;
    if (fds[WAKE].revents)
        eventfd_read(l->wake_fd, &ignored);
    drain_lingering(l);
    return !fds[LISTEN].revents || accept_one(l);
}

static void *run_loop(void *context) {
    loop *l = context;
    double give_up = 0;
    bool has_room = true;
    while (!l->is_stopping || l->suspended_requests ||
           (l->open_requests && clock_seconds() < give_up)) {
        has_room = wait_for_work(l, has_room && !l->is_stopping);
        if (!l->is_stopping && l->listener->is_stopping) {
            l->is_stopping = true;
            give_up = clock_seconds() + STOP_SECONDS;
        }
        http_resume_replied(l);
        httpd.run(l->daemon);
    }
    return NULL;
}

static bool open_loop(listener *owner, loop *l, error *err) {
    *l = (loop){owner, &owner->options, .lock = PTHREAD_MUTEX_INITIALIZER};
    l->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (l->wake_fd < 0)
        return fail_errno(err, "cannot start the HTTP server");
    l->daemon = http_daemon_start(l);
    return l->daemon ||
           fail(err, ERR_IO, "cannot start the HTTP server%s",
                owner->options.tls_cert ? ": the certificate and its key must belong together, "
                                          "and be PEM files without a password"
                                        : "");
}

listener *listener_start(int fd, const listener_options *options, error *err) {
    listener *l = NEW(listener);
    *l = (listener){*options, fd, NEW_ARRAY(loop, options->threads)};
    bool ok = httpd_load(err) &&
              (fcntl(fd, F_SETFL, O_NONBLOCK) == 0 || fail_errno(err, "cannot listen"));
    for (size_t i = 0; ok && i < options->threads; i++)
        ok = open_loop(l, &l->loops[i], err);
    while (ok && l->started < options->threads) {
        loop *next = &l->loops[l->started];
        errno = pthread_create(&next->thread, NULL, run_loop, next);
        ok = !errno || fail_errno(err, "cannot start a thread");
        l->started += ok;
    }
    if (ok)
        return l;
    listener_close(l);
    return NULL;
}

void listener_stop(listener *l) {
    if (!l || atomic_exchange(&l->is_stopping, true))
        return;
    shutdown(l->fd, SHUT_RDWR);
    for (size_t i = 0; i < l->started; i++)
        loop_wake(&l->loops[i]);
}

void listener_close(listener *l) {
    if (!l)
        return;
    listener_stop(l);
    for (size_t i = 0; i < l->started; i++)
        pthread_join(l->loops[i].thread, NULL);
    for (loop *each = l->loops; each < l->loops + l->options.threads && each->listener; each++) {
        if (each->daemon)
            httpd.stop_daemon(each->daemon);
        while (each->lingering_count)
            close(each->lingering[--each->lingering_count].fd);
        while (each->wakers)
            sched_yield();
        if (each->wake_fd >= 0)
            close(each->wake_fd);
    }
    close(l->fd);
    free(l->loops);
    free(l);
}
