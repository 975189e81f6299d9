/* Each job has a thread, which waits for its turn and then watches its child. */
#include "server/sql_jobs.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/sql_run.h"
#include "server/state.h"

enum {
    DEFAULT_SECONDS = 600,
    DEFAULT_CONCURRENCY = 4,
    DEFAULT_QUEUE = 100,
    QUEUE_TICK_MICROS = 200000,
};
#define GB ((uint64_t)1000 * 1000 * 1000)

typedef struct job job;
struct job {
    server *server;
    uint64_t number;
    buf packed; /* an order that has only its job */
    sql_watcher watcher;
    bool is_running;
    atomic_bool is_cancelled;
    job *next;
};

struct sql_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job *oldest;
    uint64_t last_number, threads;
    atomic_bool is_stopping;
};

/* The machine's, or its container's. */
static uint64_t machine_memory(void) {
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    buf text = {0};
    error ignored;
    uint64_t quota = file_read_whole("/sys/fs/cgroup/memory.max", &text, &ignored)
                         ? strtoull(buf_text(&text), NULL, 10)
                         : 0;
    buf_free(&text);
    return quota ? MIN(bytes, quota) : bytes;
}

/* Its `engine` holds only while the config is locked. */
static query_limits settle(const config *declared) {
    query_limits l = declared->queries;
    l.seconds = l.seconds ? l.seconds : DEFAULT_SECONDS;
    l.concurrency = l.concurrency ? l.concurrency : DEFAULT_CONCURRENCY;
    l.queue = l.queue ? l.queue : DEFAULT_QUEUE;
    l.spill = l.spill ? l.spill : 20 * GB;
    l.result_size = l.result_size ? l.result_size : 5 * GB;
    return l;
}

static query_limits current_limits(server *s) {
    pthread_mutex_lock(&s->config_lock);
    query_limits limits = settle(&s->config);
    pthread_mutex_unlock(&s->config_lock);
    return limits;
}

/* The job, with the settings of this moment. */
static void pack_order(const job *j, buf *out) {
    server *s = j->server;
    sql_order order = sql_order_unpack(buf_span(&j->packed));
    free(order.stores);
    char *local_buckets = buckets_local_folder();
    uint64_t memory = machine_memory();
    order.lake_folder = s->lake.folder;
    order.local_buckets = local_buckets;
    pthread_mutex_lock(&s->config_lock);
    order.limits = settle(&s->config);
    if (!order.limits.memory)
        order.limits.memory = MAX(memory / 2 / order.limits.concurrency, MIN_QUERY_MEMORY);
    order.stores = s->config.stores;
    order.store_count = s->config.store_count;
    sql_order_pack(&order, out);
    pthread_mutex_unlock(&s->config_lock);
    free(local_buckets);
}

static bool is_wanted(void *context, error *why_not) {
    job *j = context;
    if (j->server->queries->is_stopping)
        return fail(why_not, ERR_CONFLICT, "the server stopped before the statement ended");
    return (!j->is_cancelled &&
            !(j->watcher.is_abandoned && j->watcher.is_abandoned(j->watcher.context))) ||
           fail(why_not, ERR_INTERRUPTED, "the statement was cancelled");
}

static uint64_t jobs_before(const sql_queue *q, const job *j) {
    uint64_t count = 0;
    for (const job *other = q->oldest; other != j; other = other->next)
        count++;
    return count;
}

static bool wait_for_turn(job *j, error *err) {
    sql_queue *q = j->server->queries;
    pthread_mutex_lock(&q->lock);
    bool ok;
    while ((ok = is_wanted(j, err)) && jobs_before(q, j) >= current_limits(j->server).concurrency) {
        int64_t until = clock_now() + QUEUE_TICK_MICROS;
        pthread_cond_timedwait(&q->changed, &q->lock,
                               &(struct timespec){until / 1000000, until % 1000000 * 1000});
    }
    j->is_running = ok;
    pthread_mutex_unlock(&q->lock);
    return ok;
}

static job **place_of(sql_queue *q, const job *j) {
    job **place = &q->oldest;
    while (*place != j)
        place = &(*place)->next;
    return place;
}

static void *run_job(void *context) {
    job *j = context;
    sql_queue *q = j->server->queries;
    sql_outcome outcome = {0};
    buf packed = {0}, report = {0};
    if (wait_for_turn(j, &outcome.failure)) {
        int64_t started = clock_now();
        if (j->watcher.on_start)
            j->watcher.on_start(j->watcher.context);
        pack_order(j, &packed);
        sql_order order = sql_order_unpack(buf_span(&packed));
        sql_run_order(&order, is_wanted, j, &report, &outcome);
        free(order.stores);
        outcome.started = started;
    } else {
        outcome.was_cancelled = outcome.failure.code == ERR_INTERRUPTED;
    }
    outcome.ended = clock_now();
    outcome.notes = outcome.notes ? outcome.notes : "";
    outcome.written_files = outcome.written_files ? outcome.written_files : "";

    pthread_mutex_lock(&q->lock);
    *place_of(q, j) = j->next;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
    j->watcher.on_end(j->watcher.context, &outcome);
    field_free(&outcome.columns);
    buf_free(&packed);
    buf_free(&report);
    buf_free(&j->packed);
    free(j);

    pthread_mutex_lock(&q->lock);
    q->threads--;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

static bool start_thread(job *j, error *err) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run_job, j);
    if (errno)
        return fail_errno(err, "cannot start a thread");
    pthread_detach(thread);
    return true;
}

bool sql_jobs_add(server *s, const sql_job *wanted, sql_watcher watcher, uint64_t *number,
                  error *err) {
    sql_queue *q = s->queries;
    query_limits limits = current_limits(s);
    job *j = NEW(job);
    *j = (job){.server = s, .watcher = watcher};
    sql_order_pack(&(sql_order){.job = *wanted}, &j->packed);
    pthread_mutex_lock(&q->lock);
    bool ok = (!q->is_stopping || fail(err, ERR_CONFLICT, "the server is stopping")) &&
              (jobs_before(q, NULL) < limits.concurrency + limits.queue ||
               fail(err, ERR_CONFLICT,
                    "too many statements are waiting (queries: queue): try again shortly")) &&
              start_thread(j, err);
    if (ok) {
        *number = j->number = ++q->last_number;
        *place_of(q, NULL) = j;
        q->threads++;
    }
    pthread_mutex_unlock(&q->lock);
    if (!ok) {
        buf_free(&j->packed);
        free(j);
    }
    return ok;
}

void sql_jobs_cancel(server *s, uint64_t number) {
    sql_queue *q = s->queries;
    pthread_mutex_lock(&q->lock);
    for (job *j = q->oldest; j; j = j->next)
        if (j->number == number)
            j->is_cancelled = true;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
}

void sql_jobs_count(server *s, uint64_t *running, uint64_t *waiting) {
    *running = *waiting = 0;
    pthread_mutex_lock(&s->queries->lock);
    for (const job *j = s->queries->oldest; j; j = j->next)
        ++*(j->is_running ? running : waiting);
    pthread_mutex_unlock(&s->queries->lock);
}

sql_queue *sql_queue_new(const char *lake_folder) {
    sql_run_sweep(lake_folder);
    sql_queue *q = NEW(sql_queue);
    *q = (sql_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return q;
}

void sql_queue_stop(sql_queue *q) {
    if (!q)
        return;
    pthread_mutex_lock(&q->lock);
    q->is_stopping = true;
    pthread_cond_broadcast(&q->changed);
    while (q->threads)
        pthread_cond_wait(&q->changed, &q->lock);
    pthread_mutex_unlock(&q->lock);
}
