#include "server/worker.h"

#include <errno.h>
#include <pthread.h>

#include "base/memory.h"

typedef struct piece {
    deferred_work work;
    http_request *request;
    void *context;
    struct piece *next;
} piece;

struct worker {
    server *server;
    lake *lake;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    piece *first, *last;
    bool is_closing;
    pthread_t thread;
};

static piece *await_piece(worker *w) {
    pthread_mutex_lock(&w->lock);
    while (!w->first && !w->is_closing)
        pthread_cond_wait(&w->changed, &w->lock);
    piece *p = w->first;
    if (p)
        w->first = p->next;
    pthread_mutex_unlock(&w->lock);
    return p;
}

static void *run(void *context) {
    worker *w = context;
    for (piece *p; (p = await_piece(w)); free(p))
        p->work(w->server, w->lake, p->request, p->context);
    return NULL;
}

worker *worker_start(server *s, lake *l, error *err) {
    worker *w = NEW(worker);
    *w = (worker){s, l, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&w->thread, NULL, run, w);
    if (!errno)
        return w;
    fail_errno(err, "cannot start a thread");
    free(w);
    return NULL;
}

void worker_add(worker *w, http_request *r, deferred_work work, void *context) {
    piece *p = NEW(piece);
    *p = (piece){work, r, context};
    pthread_mutex_lock(&w->lock);
    *(w->first ? &w->last->next : &w->first) = p;
    w->last = p;
    pthread_cond_signal(&w->changed);
    pthread_mutex_unlock(&w->lock);
}

void worker_close(worker *w) {
    if (!w)
        return;
    pthread_mutex_lock(&w->lock);
    w->is_closing = true;
    pthread_cond_signal(&w->changed);
    pthread_mutex_unlock(&w->lock);
    pthread_join(w->thread, NULL);
    free(w);
}
