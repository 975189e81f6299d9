/* crew.h: what the threads of one pass share: the first failure, whose turn it is to write, and
 * the progress report. */
#pragma once

#include "base/threads.h"
#include "convert/convert.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool has_failed;
    error failure;
    uint64_t turn;

    const source *from; /* NULL if there is no progress to report */
    const convert_options *options;
    const char *activity;
    double next_report;
} crew;

void crew_init(crew *c, const source *from, const convert_options *options, const char *activity);

/* After the threads have ended: gives the first failure, if there was one. */
MUST_USE bool crew_finish(crew *c, error *err);

/* Tells the others to stop. Only the first failure is kept. */
void crew_fail(crew *c, const error *err);

/* Call between pieces of work. It fails once any thread has, or a signal has come. */
MUST_USE bool crew_go_on(crew *c, error *err);

/* Waits until every earlier task has passed its turn on. */
MUST_USE bool crew_await_turn(crew *c, uint64_t task, error *err);
void crew_pass_turn(crew *c);

/* What a thread does with its share of a source. */
typedef struct {
    bool (*piece)(void *context, source_reader *reader, uint64_t task, const piece *p, error *err);
    bool (*task_end)(void *context, uint64_t task, error *err); /* may be NULL */
    void *context;
} task_handler;

/* Takes tasks until there are none left, or some thread fails. */
void crew_work(crew *c, source *from, const task_handler *handler);
