/* hub_sealing.c: when a stream is sealed, and what follows from it. */
#include "base/calendar.h"
#include "base/memory.h"
#include "base/units.h"
#include "stream/heap.h"
#include "stream/hub_state.h"
#include "stream/pending.h"
#include "stream/transform/results.h"
#include "table/locks.h"

enum { TRIES_AFTER_CONFLICT = 8, TRIM_SECONDS = 1 };

void hub_take_turn(hub *h) {
    pthread_mutex_lock(&h->queue);
    for (uint64_t ticket = h->next_ticket++; h->serving != ticket;)
        pthread_cond_wait(&h->turn_passed, &h->queue);
    pthread_mutex_unlock(&h->queue);
}

void hub_pass_turn(hub *h) {
    pthread_mutex_lock(&h->queue);
    h->serving++;
    pthread_cond_broadcast(&h->turn_passed);
    pthread_mutex_unlock(&h->queue);
}

static void announce(const hub *h, const hub_stream *s, bool is_error, const char *text) {
    if (h->on_event)
        h->on_event(is_error, s->name, text);
}

typedef struct {
    uint64_t end;
    bool has_reached_end;
    bool is_postponed; /* for a load into the stream's table */
} attempt;

static void note_position(hub_stream *s, const stream_def *def) {
    pthread_mutex_lock(&s->lock);
    if (s->ledger.sealed_bytes != def->ledger.sealed_bytes)
        s->oldest_pending = 0;
    s->ledger = def->ledger;
    s->route = def->route;
    pthread_mutex_unlock(&s->lock);
}

static void announce_seal(const hub *h, const hub_stream *s, const staged_range *staged,
                          double started) {
    const stream_ledger *added = &staged->added;
    size_t files = staged->converted.file_count + staged->object_count;
    char *text = text_format("sealed %s in %.3f s: %s record%s, %s rejected, %zu file%s",
                             size_text(added->sealed_bytes).text, clock_seconds() - started,
                             count_text(added->records).text, plural(added->records),
                             count_text(added->rejected).text, files, plural(files));
    announce(h, s, false, text);
    free(text);
}

static bool seal_view(hub *h, hub_stream *s, const stream_def *def, const log_view *log, attempt *a,
                      error *err) {
    uint64_t from = def->ledger.sealed_bytes, to = log_view_end(log);
    if (to - from > def->buffer_bytes &&
        !log_view_align(log, from + MAX(def->buffer_bytes, 1), &to, err))
        return false;
    if (def->route.second_log && to < log_view_end(log)) {
        results_summary further = {0};
        if (!results_summarize(log, to, to + 1, &further, err))
            return false;
        to = further.whole_end;
    }
    a->has_reached_end = to == log_view_end(log);
    if (to == from)
        return true;
    double started = clock_seconds();
    seal job = {.tools = &h->tools, .stream = def};
    bool ok = seal_stage_log(&job, log, from, to, err);
    if (ok && job.staged.converted.file_count + job.staged.object_count)
        courier_expect(h->courier, s->id, &job.staged.table.name);
    ok = ok && seal_commit(&job, err);
    a->is_postponed = job.is_postponed;
    pthread_mutex_lock(&s->lock);
    s->table = job.staged.table.name;
    pthread_mutex_unlock(&s->lock);
    if (ok)
        announce_seal(h, s, &job.staged, started);
    seal_end(&job);
    return ok;
}

/* The catalog says where to go on from, since a commit that reports failure may yet have held. */
static bool read_definition(hub *h, hub_stream *s, stream_def *def, error *err) {
    stream_def_free(def);
    if (!catalog_get_stream(h->sealing_lake.catalog, s->name, def, err))
        return false;
    note_position(s, def);
    return true;
}

static bool try_seal(hub *h, hub_stream *s, attempt *a, error *err) {
    stream_def def = {0};
    log_view *log = NULL;
    bool ok = read_definition(h, s, &def, err);
    uint64_t from = def.ledger.sealed_bytes;
    ok = ok && (log = log_view_open(s->folder, from, MAX(a->end, from), err)) &&
         seal_view(h, s, &def, log, a, err);
    if (log)
        log_view_close(log);
    ok = ok && read_definition(h, s, &def, err);
    stream_def_free(&def);
    return ok;
}

static void note_problem(const hub *h, hub_stream *s, const error *problem) {
    if (problem || s->problem)
        announce(h, s, problem, problem ? problem->text : "it is being sealed again");
    pthread_mutex_lock(&s->lock);
    free(s->problem);
    s->problem = problem ? text_copy(problem->text) : NULL;
    pthread_mutex_unlock(&s->lock);
}

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* For `weir status`, which runs in another process. */
static void store_problem(hub *h, hub_stream *s) {
    log_state log = hub_log_state(s);
    error waiting = {0};
    hub_transform_problem(s, &waiting);
    const char *problem = log.failure.code              ? log.failure.text
                          : s->problem || !waiting.code ? s->problem
                                                        : waiting.text;
    if (is_same_text(problem, s->stored_problem) || !respite_is_ready(&s->storing))
        return;
    if (log.failure.code)
        announce(h, s, true, problem);
    catalog *c = h->sealing_lake.catalog;
    error ignored;
    bool ok =
        catalog_begin_write(c, &ignored) && catalog_set_stream_problem(c, s->id, problem, &ignored);
    ok = catalog_end(c, ok, &ignored);
    respite_note(&s->storing, ok);
    if (ok) {
        free(s->stored_problem);
        s->stored_problem = text_copy(problem);
    }
}

/* Each seal's threads may get other arenas, and all would keep what they had. But a busy stream
 * would fault its pages in again for every seal, so it is not done each time. */
static void trim_memory(hub *h) {
    if (clock_seconds() < h->trimmed + TRIM_SECONDS)
        return;
    heap_trim();
    h->trimmed = clock_seconds();
}

/* Seals about one buffer. */
static bool seal_once(hub *h, hub_stream *s, attempt *a, error *err) {
    bool ok;
    int tries = 0;
    do
        ok = try_seal(h, s, a, err);
    while (!ok && err->code == ERR_CONFLICT && !a->is_postponed && ++tries < TRIES_AFTER_CONFLICT);
    courier_wake(h->courier);
    trim_memory(h);
    if (!ok && err->code != ERR_INTERRUPTED) {
        wrap(err, "cannot seal stream %s", s->name);
        err->code = err->code == ERR_CORRUPT ? ERR_CORRUPT : ERR_IO;
    }
    if (!ok && err->code == ERR_CORRUPT && hub_has_log(s))
        hub_check_log(h, s, err);
    respite_note(&s->retry, ok);
    if (ok || !(a->is_postponed || err->code == ERR_INTERRUPTED))
        note_problem(h, s, ok ? NULL : err);
    store_problem(h, s);
    if (ok)
        hub_release(h, s);
    return ok;
}

/* A log that cannot be read is due at once, so that the seal says why. */
static bool is_old_enough(hub_stream *s, uint64_t synced) {
    if (!s->oldest_pending) {
        error ignored;
        int64_t arrival;
        log_view *log = log_view_open(s->folder, s->ledger.sealed_bytes, synced, &ignored);
        bool ok = log && log_arrival_at(log, s->ledger.sealed_bytes, &arrival, &ignored);
        if (log)
            log_view_close(log);
        if (!ok)
            return true;
        pthread_mutex_lock(&s->lock);
        s->oldest_pending = arrival;
        pthread_mutex_unlock(&s->lock);
    }
    /* So is one that seems to come from the future, after the clock was set back. */
    int64_t age = clock_now() - s->oldest_pending;
    return (uint64_t)(llabs(age) / MICROS_PER_SECOND) >= s->buffer_seconds;
}

static bool seal_if_due(hub *h, hub_stream *s) {
    hub_mend_transform(h, s, false);
    log_state log = hub_log_state(s);
    uint64_t sealed = s->ledger.sealed_bytes;
    error ignored;
    bool is_due = hub_has_log(s) && respite_is_ready(&s->retry) &&
                  (s->problem || (log.synced > sealed && (is_old_enough(s, log.synced) ||
                                                          log.synced - sealed >= s->buffer_bytes)));
    bool has_sealed = is_due && seal_once(h, s, &(attempt){log.synced}, &ignored);
    store_problem(h, s);
    return has_sealed;
}

bool hub_seal_due(hub *h) {
    char name[MAX_STREAM_NAME_BYTES + 1] = "";
    bool has_sealed = false;
    for (bool has_more = true; has_more && !h->sealer.is_stopping;) {
        hub_take_turn(h);
        hub_stream *s = hub_stream_after(h, name);
        has_more = s != NULL;
        if (s) {
            memcpy(name, s->name, sizeof name);
            has_sealed |= seal_if_due(h, s);
        }
        hub_pass_turn(h);
    }
    return has_sealed;
}

static bool await_load(const hub *h, const table_name *table, error *err) {
    file loading = {0};
    bool ok = lock_take(&h->sealing_lake, LOCK_LOADING, table->text, true, &loading, err);
    file_close(&loading);
    return ok;
}

bool hub_seal_up_to(hub *h, hub_stream *s, uint64_t end, bool shares_turn, error *err) {
    char name[sizeof s->name];
    memcpy(name, s->name, sizeof name);
    for (int64_t id = s->id, second_log = s->route.second_log;
         s && s->id == id && s->route.second_log == second_log && s->ledger.sealed_bytes < end;) {
        attempt a = {end};
        bool ok = seal_once(h, s, &a, err);
        if (ok ? a.has_reached_end : !a.is_postponed)
            return ok;
        table_name table = s->table;
        if (shares_turn)
            hub_pass_turn(h);
        ok = ok || await_load(h, &table, err);
        if (shares_turn)
            hub_take_turn(h);
        if (!ok)
            return false;
        s = hub_find_stream(h, name, err);
    }
    return true;
}

static bool seal_acknowledged(hub *h, hub_stream *s, error *err) {
    store_problem(h, s);
    log_state log = hub_log_state(s);
    return hub_has_log(s) ? hub_seal_up_to(h, s, log.synced, true, err)
                          : fail(err, ERR_CORRUPT, "%s", log.failure.text);
}

/* What a transform has done is sealed even if the rest has to wait. If an update gives the stream
 * another log meanwhile, it starts again. */
static bool flush_records(hub *h, hub_stream *s, error *err) {
    char name[sizeof s->name];
    memcpy(name, s->name, sizeof name);
    error ignored;
    bool ok = true;
    for (int64_t second_log = -1; ok && s && s->route.second_log != second_log;) {
        second_log = s->route.second_log;
        ok = hub_await_transform(h, s, hub_upstream_state(s).synced, false, err);
        s = hub_find_stream(h, name, &ignored);
        ok = !s || (seal_acknowledged(h, s, ok ? err : &ignored) && ok);
        s = hub_find_stream(h, name, &ignored);
    }
    return ok;
}

static bool flush_all(hub *h, bool of_transforms, error *err) {
    char name[MAX_STREAM_NAME_BYTES + 1] = "";
    error later; /* one stream's failure does not hold back the others */
    bool ok = true;
    for (bool has_more = true; has_more;) {
        hub_take_turn(h);
        hub_stream *s = hub_stream_after(h, name);
        has_more = s != NULL;
        if (s)
            memcpy(name, s->name, sizeof name);
        if (s && (!of_transforms || s->has_transform))
            ok &= (of_transforms ? flush_records : seal_acknowledged)(h, s, ok ? err : &later);
        hub_pass_turn(h);
    }
    return ok;
}

static bool flush_stream(hub *h, const char *name, error *err) {
    stream_def def = {0};
    hub_take_turn(h);
    hub_stream *s = hub_find_stream(h, name, err);
    bool ok = s && read_definition(h, s, &def, err) && flush_records(h, s, err);
    if (ok && (s = hub_find_stream(h, name, &(error){0})))
        hub_release(h, s); /* even with nothing to seal, as the last release may have failed */
    hub_pass_turn(h);
    ok = ok && courier_flush(h->courier, &def, err);
    stream_def_free(&def);
    return ok;
}

bool hub_flush(hub *h, const char *stream, error *err) {
    if (stream)
        return flush_stream(h, stream, err);
    /* No stream waits for another's function. */
    error later;
    bool ok = flush_all(h, false, err);
    ok &= flush_all(h, true, ok ? err : &later);
    return courier_flush(h->courier, NULL, ok ? err : &later) && ok;
}
