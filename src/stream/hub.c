/* hub.c: the list of streams, and their logs. */
#include "base/memory.h"
#include "base/sorted_list.h"
#include "stream/heap.h"
#include "stream/kinesis/state.h"
#include "stream/native.h"
#include "stream/pending.h"
#include "table/locks.h"

/* The syncing threads wait for the disk, so there may be more of them than cores. */
enum { SYNC_THREADS = 4, PAUSE_MILLIS = 50, SHARES_OF_MEMORY = 4, SHARES_FOR_SEALING = 2 };
enum { TEND_SECONDS = 10 };

/* Enough that the threads which seal, and those which serve connections, seldom share one. */
enum { ARENAS_A_THREAD = 2, SPARE_ARENAS = 12 };

/* The threads of transforms wait for their functions with a batch in hand. */
enum { OFFER_MILLIS = 25, MIN_TRANSFORMS = 8, MAX_TRANSFORMS = 128 };
#define TRANSFORM_BYTES (16 * MIB)

/* Where the name is in the list, or would go. The caller has `listing`. */
static size_t place_of(const hub *h, const char *name) {
    return SORTED_PLACE(h->streams, h->stream_count, name, name);
}

static hub_stream *look_up(const hub *h, const char *name) {
    size_t at = place_of(h, name);
    return at < h->stream_count && strcmp(h->streams[at]->name, name) == 0 ? h->streams[at] : NULL;
}

hub_stream *hub_find_stream(hub *h, const char *name, error *err) {
    pthread_rwlock_rdlock(&h->listing);
    hub_stream *s = look_up(h, name);
    pthread_rwlock_unlock(&h->listing);
    if (!s)
        fail(err, ERR_NOT_FOUND, "there is no stream %.300s", name);
    return s;
}

hub_stream *hub_stream_after(hub *h, const char *name) {
    pthread_rwlock_rdlock(&h->listing);
    size_t at = place_of(h, name) + (look_up(h, name) != NULL);
    hub_stream *s = at < h->stream_count ? h->streams[at] : NULL;
    pthread_rwlock_unlock(&h->listing);
    return s;
}

log_state hub_upstream_state(const hub_stream *s) {
    if (s->log)
        return log_state_of(s->log);
    if (s->source && !s->damage)
        return kinesis_log_state(s->source);
    log_state state = {0};
    if (s->damage)
        fail(&state.failure, ERR_CORRUPT, "%s", s->damage);
    return state;
}

log_state hub_log_state(const hub_stream *s) {
    log_state state = hub_upstream_state(s);
    if (s->has_transform)
        state.synced = s->transformer ? transformer_state_of(s->transformer).log.synced : 0;
    return state;
}

bool hub_has_log(const hub_stream *s) {
    if (s->has_transform && !s->transformer)
        return false;
    return s->source ? s->source->log && !s->damage : s->log != NULL;
}

static uint64_t upstream_position(const hub_stream *s) {
    return s->route.second_log ? s->route.taken : s->ledger.sealed_bytes;
}

void hub_release(const hub *h, const hub_stream *s) {
    error kept; /* the next release takes what this one leaves */
    if (s->log && !log_release(s->log, upstream_position(s), &kept) && h->on_event)
        h->on_event(true, s->name, kept.text);
    if (s->transformer && !transformer_release(s->transformer, s->ledger.sealed_bytes, &kept) &&
        h->on_event)
        h->on_event(true, s->name, kept.text);
}

static void open_log(hub *h, hub_stream *s) {
    if (s->source)
        return;
    error err;
    char *folder = stream_log_folder(&h->defining_lake, s->id);
    stream_log *log = log_open(h->syncer, folder, upstream_position(s), &err);
    free(folder);
    if (!log)
        wrap(&err, "stream %s has stopped", s->name);
    pthread_rwlock_wrlock(&h->listing);
    s->log = log;
    free(s->damage);
    s->damage = log ? NULL : text_copy(err.text);
    pthread_rwlock_unlock(&h->listing);
    hub_release(h, s); /* a process may have died between a commit and its release */
}

/* From then on appends fail for the reason given, or with NULL find no stream. */
static void close_log(hub *h, hub_stream *s, const char *damage) {
    pthread_rwlock_wrlock(&h->listing);
    stream_log *log = s->log;
    s->log = NULL;
    if (log)
        s->damage = text_copy(damage);
    pthread_rwlock_unlock(&h->listing);
    log_close(log);
}

/* Damage in a source stops only the streams that have yet to read it. */
static void check_source(hub *h, hub_stream *s) {
    error err;
    uint64_t from = upstream_position(s);
    log_view *log = log_view_open(s->source->folder, from, hub_upstream_state(s).synced, &err);
    if (!(log && log_read_through(log, from, &err)) && err.code == ERR_CORRUPT) {
        pthread_rwlock_wrlock(&h->listing);
        s->damage = text_format("stream %s has stopped: %s", s->name, err.text);
        pthread_rwlock_unlock(&h->listing);
    }
    log_view_close(log);
}

void hub_check_log(hub *h, hub_stream *s, const error *suspicion) {
    if (s->source && !s->damage)
        check_source(h, s);
    close_log(h, s, suspicion->text);
    hub_mend_transform(h, s, true);
    open_log(h, s);
}

static void take_settings(hub *h, hub_stream *s, const stream_def *def) {
    pthread_rwlock_wrlock(&h->listing);
    s->kind = def->kind;
    s->diet = def->has_transform ? TAKES_BYTES : def->filter_takes_lines ? TAKES_TEXT : TAKES_JSON;
    s->buffer_bytes = def->buffer_bytes;
    s->buffer_seconds = def->buffer_seconds;
    pthread_rwlock_unlock(&h->listing);
}

static hub_stream *add_stream(hub *h, const stream_def *def) {
    hub_stream *s = NEW(hub_stream);
    *s = (hub_stream){.id = def->id,
                      .folder = stream_sealing_folder(&h->defining_lake, def),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .ledger = def->ledger,
                      .route = def->route,
                      .source = def->route.source_id ? kinesis_find_any(h, def->source) : NULL,
                      .table = def->table};
    memcpy(s->name, def->name, sizeof s->name);
    take_settings(h, s, def);
    hub_open_transform(h, s, def);
    open_log(h, s);

    pthread_rwlock_wrlock(&h->listing);
    size_t at = place_of(h, s->name);
    SORTED_INSERT(h->streams, h->stream_count, at, s);
    pthread_rwlock_unlock(&h->listing);
    return s;
}

static void free_stream(hub_stream *s) {
    transformer_close(s->transformer);
    log_close(s->log);
    free(s->folder);
    free(s->damage);
    free(s->problem);
    free(s->stored_problem);
    free(s);
}

/* What will not go is left for the next start. */
static void remove_files(const hub *h, int64_t stream_id) {
    const lake *l = &h->sealing_lake;
    error err;
    char *log = stream_log_folder(l, stream_id), *location = stream_rejects_location(stream_id);
    char *rejects = lake_resolve(l, location);
    if (!(path_remove(rejects, &err) && path_remove(log, &err)) && h->on_event)
        h->on_event(true, NULL, err.text);
    free(rejects);
    free(location);
    free(log);
}

/* Finishes removals that were cut short. */
static bool remove_leftovers(const hub *h, error *err) {
    int64_t *ids;
    size_t count;
    bool ok = catalog_removed_streams(h->defining_lake.catalog, &ids, &count, err);
    for (size_t i = 0; ok && i < count; i++)
        remove_files(h, ids[i]);
    free(ids);
    return ok;
}

static bool open_streams(hub *h, error *err) {
    catalog *c = h->defining_lake.catalog;
    stream_def *defs;
    size_t count;
    bool ok = catalog_list_streams(c, &defs, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        error problem = {0};
        ok = catalog_stream_problem(c, defs[i].id, &problem, err);
        add_stream(h, &defs[i])->stored_problem = problem.code ? text_copy(problem.text) : NULL;
    }
    stream_defs_free(defs, count);
    return ok && remove_leftovers(h, err);
}

static bool take_lake(hub *h, const char *folder, error *err) {
    if (!lake_connect(&h->defining_lake, folder, LAKE_CREATE, err))
        return false;
    if (!lock_take(&h->defining_lake, LOCK_HUB, "", false, &h->held, err))
        return err->code == ERR_CONFLICT &&
               fail(err, ERR_CONFLICT, "another process is running the streams of %s", folder);
    return lake_open(&h->sealing_lake, folder, LAKE_EXISTING, err);
}

static bool tick(void *context) {
    hub *h = context;
    if (clock_seconds() >= h->tended + TEND_SECONDS) {
        kinesis_tend(h);
        h->tended = clock_seconds();
    }
    return hub_seal_due(h);
}

hub *hub_open(const hub_options *options, error *err) {
    convert_options limits = {.threads = options->threads, .memory = options->memory};
    convert_options_settle(&limits);
    heap_keep_pages(MIN(limits.memory / 16, 64 * MIB));
    if (!options->is_manual)
        heap_fix_arenas(ARENAS_A_THREAD * limits.threads + SPARE_ARENAS);
    size_t share = limits.memory / SHARES_OF_MEMORY;
    hub *h = NEW(hub);
    *h = (hub){
        .on_event = options->on_event,
        .syncer = log_syncer_new(options->is_manual ? 0 : SYNC_THREADS, share),
        .sealer = {tick, h, PAUSE_MILLIS},
        .offerer = {hub_offer_records, h, OFFER_MILLIS},
        .crew = {options->on_event,
                 MIN(MAX(share / TRANSFORM_BYTES, MIN_TRANSFORMS), MAX_TRANSFORMS)},
        .queue = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
        .tools = {&h->sealing_lake, options->reader, limits.threads, SHARES_FOR_SEALING * share},
        .defining = PTHREAD_MUTEX_INITIALIZER,
        /* Appends never pause, and would otherwise keep a writer out for ever. */
        .listing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
    };
    if (take_lake(h, options->lake_folder, err) && kinesis_open_all(h, err) &&
        open_streams(h, err) && (h->publisher = publisher_open(options, err)) &&
        (h->courier = courier_open(options, err)) &&
        (options->is_manual || (ticker_start(&h->sealer, err) && ticker_start(&h->offerer, err))))
        return h;
    hub_close(h);
    return NULL;
}

void hub_close(hub *h) {
    if (!h)
        return;
    ticker_stop(&h->offerer);
    ticker_stop(&h->sealer);
    courier_close(h->courier);
    publisher_close(h->publisher);
    for (size_t i = 0; i < h->stream_count; i++)
        free_stream(h->streams[i]);
    free((void *)h->streams);
    kinesis_close_all(h);
    log_syncer_free(h->syncer);
    lake_close(&h->sealing_lake);
    lake_close(&h->defining_lake);
    file_close(&h->held);
    free(h);
}

void hub_step(hub *h) {
    log_syncer_step(h->syncer);
    hub_transform_all(h);
    for (bool has_sealed = true; has_sealed;)
        has_sealed = hub_seal_due(h);
    courier_step(h->courier);
    kinesis_tend(h);
}

static bool check_table(catalog *c, const stream_def *def, error *err) {
    table_def t = {0};
    bool ok = def->kind != STREAM_NATIVE ||
              (catalog_get_table(c, &def->table, &t, err) && native_check_table(&t, err));
    table_def_free(&t);
    return ok;
}

/* The caller has `defining`. */
static bool find_source(const hub *h, stream_def *s, error *err) {
    s->route = (stream_route){0};
    if (!*s->source)
        return true;
    const kinesis_stream *k = kinesis_find(h, s->source);
    if (!k || !k->log)
        return k ? fail(err, ERR_CORRUPT, "%s", k->damage) : kinesis_missing(s->source, err);
    s->route = (stream_route){k->def.id, .origin = (int64_t)log_state_of(k->log).synced};
    return true;
}

static bool add_second_log(catalog *c, stream_def *s, error *err) {
    stream_def stored;
    if (!hub_renew_second_log(c, s->id, true, err) || !catalog_get_stream(c, s->name, &stored, err))
        return false;
    s->ledger = stored.ledger;
    s->route = stored.route;
    stream_def_free(&stored);
    return true;
}

/* `old` is the stream that it replaces, or NULL. The caller has `defining`. */
static bool store_new(hub *h, stream_def *s, const hub_stream *old, error *err) {
    catalog *c = h->defining_lake.catalog;
    bool ok = stream_name_check(s->name, err) && find_source(h, s, err) &&
              catalog_begin_write(c, err) && check_table(c, s, err) &&
              (old ? catalog_replace_stream(c, old->id, s, err) : catalog_add_stream(c, s, err)) &&
              (!s->has_transform || add_second_log(c, s, err));
    return catalog_end(c, ok, err);
}

bool hub_create_stream(hub *h, stream_def *s, error *err) {
    pthread_mutex_lock(&h->defining);
    bool ok = store_new(h, s, NULL, err);
    if (ok)
        add_stream(h, s);
    pthread_mutex_unlock(&h->defining);
    return ok;
}

/* Seals what is there now, and leaves other streams their turns meanwhile. */
static hub_stream *catch_up(hub *h, const char *name, bool transforms, error *err) {
    hub_stream *s = hub_find_stream(h, name, err);
    if (s && transforms)
        s = hub_await_transform(h, s, hub_upstream_state(s).synced, true, err);
    return s && hub_seal_up_to(h, s, hub_log_state(s).synced, true, err)
               ? hub_find_stream(h, name, err)
               : NULL;
}

bool hub_update_stream(hub *h, const stream_def *s, int64_t read_version, error *err) {
    catalog *c = h->sealing_lake.catalog;
    hub_take_turn(h);
    /* A native stream's results do not depend on its definition. So if it keeps its transform, it
     * keeps its second log, and the change need not wait for a function that may be down. */
    hub_stream *running = hub_find_stream(h, s->name, err);
    bool keeps_log = s->version == read_version ||
                     (running && running->has_transform && s->has_transform && s->is_declared);
    running = catch_up(h, s->name, !keeps_log, err);
    bool is_rerouted = running && !keeps_log && (running->has_transform || s->has_transform);
    bool ok = running && catalog_begin_write(c, err) && check_table(c, s, err) &&
              catalog_update_stream(c, s, read_version, err) &&
              (!is_rerouted || hub_renew_second_log(c, s->id, s->has_transform, err));
    ok = catalog_end(c, ok, err);
    error ignored;
    if (is_rerouted && !hub_reopen_transform(h, running, ok ? err : &ignored))
        ok = false;
    if (ok)
        take_settings(h, running, s);
    hub_pass_turn(h);
    return ok;
}

static bool set_log_aside(const hub *h, const hub_stream *s, error *err) {
    char *folder = stream_log_folder(&h->defining_lake, s->id);
    bool ok = log_set_aside(folder, err);
    free(folder);
    return ok;
}

static bool store_removal(catalog *c, const hub_stream *s, error *err) {
    bool ok = catalog_begin_write(c, err) && catalog_remove_stream(c, s->id, err);
    return catalog_end(c, ok, err);
}

static bool forget_stream(hub *h, const hub_stream *s, stream_def *heir, error *err) {
    pthread_mutex_lock(&h->defining);
    bool ok = heir ? store_new(h, heir, s, err) : store_removal(h->defining_lake.catalog, s, err);
    if (ok) {
        pthread_rwlock_wrlock(&h->listing);
        sorted_remove((void **)h->streams, &h->stream_count, place_of(h, s->name));
        pthread_rwlock_unlock(&h->listing);
    }
    if (ok && heir)
        add_stream(h, heir);
    pthread_mutex_unlock(&h->defining);
    return ok;
}

/* Of what was on its way to the disk when the stream's own log closed. */
static bool transform_rest(const hub *h, const hub_stream *s, error *err) {
    if (!s->has_transform || s->source)
        return true;
    if (!s->transformer)
        return fail(err, ERR_IO, "the transform of stream %s is not running", s->name);
    char *folder = stream_log_folder(&h->sealing_lake, s->id);
    log_view *rest = log_view_open(folder, s->route.taken, UINT64_MAX, err);
    bool ok = rest && transformer_reach(s->transformer, log_view_end(rest), true, err);
    log_view_close(rest);
    free(folder);
    return ok;
}

static bool seal_rest(hub *h, hub_stream *s, error *err) {
    /* A source goes on, so its reader ends at what has been acknowledged by now. */
    return transform_rest(h, s, err) &&
           hub_seal_up_to(h, s,
                          s->source || s->has_transform ? hub_log_state(s).synced : UINT64_MAX,
                          false, err);
}

static bool delete_stream(hub *h, hub_stream *s, stream_def *heir, error *err) {
    close_log(h, s, NULL);
    bool ok = (s->damage ? set_log_aside(h, s, err) : seal_rest(h, s, err)) &&
              forget_stream(h, s, heir, err);
    if (ok) {
        hub_close_transform(h, s);
        remove_files(h, s->id);
        free_stream(s);
    } else if (!s->damage) {
        open_log(h, s);
    }
    return ok;
}

/* A slow transform would never catch up with producers, so they are turned away first. */
static void set_leaving(hub *h, const char *name, bool is_leaving) {
    pthread_rwlock_wrlock(&h->listing);
    hub_stream *s = look_up(h, name);
    if (s)
        s->is_leaving = is_leaving && s->has_transform;
    pthread_rwlock_unlock(&h->listing);
}

/* `heir` takes its place, or is NULL. */
static bool retire(hub *h, const char *name, stream_def *heir, error *err) {
    hub_take_turn(h);
    set_leaving(h, name, true);
    hub_stream *s = catch_up(h, name, true, err);
    bool had_source = s && s->source, ok = s && delete_stream(h, s, heir, err);
    set_leaving(h, name, false);
    hub_pass_turn(h);
    if (ok && had_source)
        kinesis_tend(h);
    return ok;
}

bool hub_delete_stream(hub *h, const char *name, error *err) {
    return retire(h, name, NULL, err);
}

bool hub_replace_stream(hub *h, stream_def *s, error *err) {
    return retire(h, s->name, s, err);
}

bool hub_append(hub *h, const char *stream, const log_entry *entry, append_done done,
                void *context) {
    if (strncmp(stream, KINESIS_TARGET, strlen(KINESIS_TARGET)) == 0)
        return kinesis_append(h, stream + strlen(KINESIS_TARGET), entry, done, context);
    pthread_rwlock_rdlock(&h->listing);
    const hub_stream *s = look_up(h, stream);
    s = s && s->is_leaving ? NULL : s;
    bool is_found = s && (s->log || s->damage || s->source);
    if (s && s->log)
        log_append(s->log, entry, done, context);
    else if (s && s->source)
        done(context, (append_result){APPEND_FAILED,
                                      .reason = "it takes records only from its Kinesis stream"});
    else if (is_found)
        done(context, (append_result){APPEND_FAILED, .reason = s->damage});
    pthread_rwlock_unlock(&h->listing);
    return is_found;
}

bool hub_stream_kind(hub *h, const char *stream, stream_kind *out) {
    pthread_rwlock_rdlock(&h->listing);
    const hub_stream *s = look_up(h, stream);
    if (s)
        *out = s->kind;
    pthread_rwlock_unlock(&h->listing);
    return s != NULL;
}

stream_diet hub_stream_diet(hub *h, const char *stream) {
    pthread_rwlock_rdlock(&h->listing);
    const hub_stream *s = look_up(h, stream);
    stream_diet diet = s ? s->diet : TAKES_JSON;
    pthread_rwlock_unlock(&h->listing);
    return diet;
}

bool hub_has_source(hub *h, const char *stream) {
    pthread_rwlock_rdlock(&h->listing);
    const hub_stream *s = look_up(h, stream);
    bool has_source = s && s->source;
    pthread_rwlock_unlock(&h->listing);
    return has_source;
}

static void report_on(hub *h, hub_stream *s, stream_report *out) {
    memcpy(out->name, s->name, sizeof out->name);
    pthread_mutex_lock(&s->lock);
    out->ledger = s->ledger;
    out->origin = s->route.origin;
    out->oldest_pending = s->oldest_pending;
    courier_problem(h->courier, s->id, &s->table, &out->problem);
    hub_transform_problem(s, &out->problem);
    if (s->problem)
        fail(&out->problem, ERR_IO, "%s", s->problem);
    pthread_mutex_unlock(&s->lock);
    out->last_delivery = courier_last_delivery(h->courier, s->id);
    out->log = hub_log_state(s);
    if (s->transformer) {
        uint64_t reached = transformer_state_of(s->transformer).reached;
        out->awaiting_bytes = MAX(hub_upstream_state(s).synced, reached) - reached;
    }
    if (out->log.failure.code)
        out->problem = out->log.failure;
}

stream_report *hub_report(hub *h, size_t *count) {
    pthread_rwlock_rdlock(&h->listing);
    *count = h->stream_count;
    stream_report *reports = NEW_ARRAY(stream_report, *count);
    for (size_t i = 0; i < *count; i++)
        report_on(h, h->streams[i], &reports[i]);
    pthread_rwlock_unlock(&h->listing);
    return reports;
}
