/* ticker.h: a thread that does some work again and again, with a pause between. */
#pragma once

#include "base/threads.h"

/* It must not move once started. A zeroed one is not running, and safe to wake and stop. */
typedef struct {
    bool (*work)(void *context); /* true if there is more, so that it does not pause */
    void *context;
    long pause_millis;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_running, is_woken;
    atomic_bool is_stopping; /* long work looks at this */
} ticker;

/* The first three members are set. The thread takes no signals. */
MUST_USE bool ticker_start(ticker *t, error *err);

/* Cuts the pause short. */
void ticker_wake(ticker *t);

/* Waits for the work that is under way. */
void ticker_stop(ticker *t);
