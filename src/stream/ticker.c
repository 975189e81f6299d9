#include "stream/ticker.h"

#include <errno.h>
#include <signal.h>

enum { NANOS_PER_MILLI = 1000000, NANOS_PER_SECOND = 1000000000 };

/* The wait is the system's own, so it does not go by the clock in os.h. */
static void pause_a_while(ticker *t) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += t->pause_millis * NANOS_PER_MILLI;
    until.tv_sec += until.tv_nsec / NANOS_PER_SECOND;
    until.tv_nsec %= NANOS_PER_SECOND;
    pthread_mutex_lock(&t->lock);
    for (int status = 0; !status && !t->is_woken;)
        status = pthread_cond_timedwait(&t->changed, &t->lock, &until);
    t->is_woken = false;
    pthread_mutex_unlock(&t->lock);
}

static void *tick(void *context) {
    ticker *t = context;
    while (!t->is_stopping)
        if (!t->work(t->context))
            pause_a_while(t);
    return NULL;
}

bool ticker_start(ticker *t, error *err) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&t->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&t->lock, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(&t->thread, NULL, tick, t);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    t->is_running = status == 0;
    errno = status;
    return t->is_running || fail_errno(err, "cannot start a thread");
}

void ticker_wake(ticker *t) {
    if (!t->is_running)
        return;
    pthread_mutex_lock(&t->lock);
    t->is_woken = true;
    pthread_cond_signal(&t->changed);
    pthread_mutex_unlock(&t->lock);
}

void ticker_stop(ticker *t) {
    if (!t->is_running)
        return;
    t->is_stopping = true;
    ticker_wake(t);
    pthread_join(t->thread, NULL);
    t->is_running = false;
    pthread_cond_destroy(&t->changed);
    pthread_mutex_destroy(&t->lock);
}
