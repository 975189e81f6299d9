#include "convert/crew.h"

#include "base/clock.h"

#define REPORT_SECONDS 0.1

void crew_init(crew *c, const source *from, const convert_options *options, const char *activity) {
    *c = (crew){.from = from,
                .options = options,
                .activity = activity,
                .next_report = clock_seconds() + REPORT_SECONDS};
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->changed, NULL);
}

bool crew_finish(crew *c, error *err) {
    pthread_cond_destroy(&c->changed);
    pthread_mutex_destroy(&c->lock);
    if (c->has_failed)
        *err = c->failure;
    return !c->has_failed;
}

void crew_fail(crew *c, const error *err) {
    pthread_mutex_lock(&c->lock);
    if (!c->has_failed)
        c->failure = *err;
    c->has_failed = true;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
}

bool crew_go_on(crew *c, error *err) {
    if (c->from && c->options->on_progress && pthread_mutex_trylock(&c->lock) == 0) {
        double now = clock_seconds();
        if (now >= c->next_report) {
            c->next_report = now + REPORT_SECONDS;
            c->options->on_progress(c->activity, c->from->progress(c->from));
        }
        pthread_mutex_unlock(&c->lock);
    }
    return interrupt_check(err) &&
           (!c->has_failed || fail(err, ERR_INTERRUPTED, "another thread failed"));
}

bool crew_await_turn(crew *c, uint64_t task, error *err) {
    pthread_mutex_lock(&c->lock);
    while (c->turn != task && !c->has_failed)
        pthread_cond_wait(&c->changed, &c->lock);
    pthread_mutex_unlock(&c->lock);
    return crew_go_on(c, err);
}

void crew_pass_turn(crew *c) {
    pthread_mutex_lock(&c->lock);
    c->turn++;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
}

static bool do_task(crew *c, source_reader *reader, uint64_t task, const task_handler *handler,
                    error *err) {
    for (const piece *p;;) {
        if (!crew_go_on(c, err) || !reader->next_piece(reader, &p, err))
            return false;
        if (!p)
            return !handler->task_end || handler->task_end(handler->context, task, err);
        if (!handler->piece(handler->context, reader, task, p, err))
            return false;
    }
}

void crew_work(crew *c, source *from, const task_handler *handler) {
    source_reader *reader = from->open_reader(from);
    error err;
    uint64_t task;
    bool ok;
    do
        ok = reader->next_task(reader, &task, &err) &&
             (task == NO_TASK || do_task(c, reader, task, handler, &err));
    while (ok && task != NO_TASK);
    if (!ok)
        crew_fail(c, &err);
    reader->close(reader);
}
