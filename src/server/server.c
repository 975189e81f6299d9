#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/threads.h"
#include "base/units.h"
#include "query/reread.h"
#include "server/address.h"
#include "server/aws/athena/athena.h"
#include "server/aws/glue/crawler_runs.h"
#include "server/client.h"
#include "server/endpoint.h"
#include "server/events.h"
#include "server/scheduler.h"
#include "server/sessions.h"
#include "server/sql_jobs.h"
#include "server/state.h"
#include "server/tcp_protocols.h"

enum {
    STOP_SECONDS = 8, /* container runtimes kill after 10 */
    LOCAL_CONNECTIONS = 32,
    MAX_LOOPS = 16,
};

hub *server_hub(server *s) {
    return s->hub;
}

void server_defer(server *s, http_request *r, deferred_work work, void *context) {
    worker_add(s->lanes[LANE_DEFINITIONS], r, work, context);
}

void server_defer_read(server *s, http_request *r, deferred_work work, void *context) {
    worker_add(s->lanes[LANE_READS], r, work, context);
}

#define SETTING(flags, declared, name) ((flags)->name ? (flags)->name : (declared)->name)

static server_options settle(const server_options *flags, const config *declared) {
    convert_options resources = {.threads = SETTING(flags, declared, threads),
                                 .memory = SETTING(flags, declared, memory)};
    convert_options_settle(&resources);
    const char *listen = SETTING(flags, declared, listen);
    return (server_options){.listen = listen ? listen : DEFAULT_LISTEN,
                            .tls_cert = SETTING(flags, declared, tls_cert),
                            .tls_key = SETTING(flags, declared, tls_key),
                            .local_buckets = SETTING(flags, declared, local_buckets),
                            .threads = resources.threads,
                            .memory = resources.memory};
}

static bool needs_restart(const server_options *flags, const config *old, const config *fresh) {
    server_options a = settle(flags, old), b = settle(flags, fresh);
    return !text_same(a.listen, b.listen) || !text_same(a.tls_cert, b.tls_cert) ||
           !text_same(a.tls_key, b.tls_key) || !text_same(a.local_buckets, b.local_buckets) ||
           a.threads != b.threads || a.memory != b.memory;
}

static void reload(server *s, lake *l, http_request *r, void *context) {
    (void)r, (void)context;
    config fresh;
    error err;
    bool ok = config_load(s->flags->config, CONFIG_WHOLE, &fresh, &err);
    /* A file that is being replaced must not take every key with it. */
    if (ok && !fresh.path && s->config.path)
        ok = fail(&err, ERR_NOT_FOUND, "%s is gone", s->config.path);
    ok = ok && config_check(l, &fresh, &err);
    if (ok) {
        config_use_stores(&fresh);
        ok = config_apply(l, s->hub, &fresh, &err) &&
             scheduler_configure(s->scheduler, &fresh, &err);
    }
    if (!ok) {
        config_use_stores(&s->config);
        event_log(LEVEL_ERROR, "reload", NULL, "keeping the old settings: %s", err.text);
        config_free(&fresh);
        return;
    }
    config old = s->config;
    pthread_mutex_lock(&s->config_lock);
    s->config = fresh;
    pthread_mutex_unlock(&s->config_lock);
    sessions_prune(s->sessions);
    tcp_warn_of_missing_targets(s->hub, &fresh);
    if (!tcp_listeners_reload(&s->producers, &old, &fresh) || needs_restart(s->flags, &old, &fresh))
        event_log(LEVEL_WARNING, "reload", NULL,
                  "read %s; listen, TLS, local-buckets, threads and memory change at a restart",
                  fresh.path);
    else
        event_log(LEVEL_INFO, "reload", NULL, "read %s", fresh.path ? fresh.path : "no file");
    config_free(&old);
}

static void log_hub_event(bool is_error, const char *stream, const char *text) {
    event_log(is_error ? LEVEL_ERROR : LEVEL_INFO, "stream", stream, "%s", text);
}

static bool read_certificate(server *s, const server_options *o, error *err) {
    if (!o->tls_cert != !o->tls_key)
        return fail(err, ERR_USAGE, "--tls-cert and --tls-key go together");
    return !o->tls_cert || (file_read_whole(o->tls_cert, &s->tls_cert, err) &&
                            file_read_whole(o->tls_key, &s->tls_key, err));
}

static bool open_streams(server *s, const server_options *o, size_t memory, error *err) {
    if (!lake_connect(&s->lake, s->flags->lake, LAKE_CREATE, err))
        return false;
    if (client_finds_server(s->lake.folder))
        return fail(err, ERR_CONFLICT, "another server is running on %s", s->lake.folder);
    if (o->local_buckets && !lake_set_local_buckets(&s->lake, o->local_buckets, err))
        return false;
    hub_options options = {s->lake.folder, o->threads, memory, .on_event = log_hub_event,
                           .reader = &duckdb_table_reader};
    return (s->hub = hub_open(&options, err)) &&
           admin_key_load(s->lake.folder, true, &s->admin_key, err) &&
           config_apply(&s->lake, s->hub, &s->config, err);
}

static bool publish_addresses(server *s, const char *url, error *err) {
    json_t *others = allocated(json_object());
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        if (s->producers.each[i])
            json_object_set_new(others, tcp_protocols[i]->name,
                                json_string(tcp_listener_url(s->producers.each[i])));
    return address_publish(s->lake.folder, url, others, err);
}

/* Any output but a terminal may be kept as a log, as container runtimes and systemd do. */
static void offer_console(server *s, const char *url) {
    if (isatty(STDOUT_FILENO))
        dprintf(STDOUT_FILENO, "Console: " SIGN_IN_LINK "\n", url,
                ticket_issue(s->sessions, &s->admin_key).text, "");
    else
        event_log(LEVEL_INFO, "console", NULL, "`weir console` prints a link that signs in");
}

/* Commands take the socket to mean that the server is ready, so it comes last. */
static bool start_listening(server *s, listener_options options, const char *address, error *err) {
    endpoint e;
    int local_fd;
    if (!endpoint_listen(address, options.tls_cert ? "https" : "http", &e, err) ||
        !(s->network = listener_start(e.fd, &options, err)))
        return false;
    listener_options local = options;
    local.threads = 1;
    local.max_connections = LOCAL_CONNECTIONS;
    local.tls_cert = local.tls_key = NULL;
    local.counts = &s->local_counts;
    if (!publish_addresses(s, e.url, err) || !address_listen(s->lake.folder, &local_fd, err) ||
        !(s->local = listener_start(local_fd, &local, err)))
        return false;
    if (!e.is_loopback && !options.tls_cert)
        event_log(LEVEL_WARNING, "unencrypted", NULL,
                  "other machines can connect, and without --tls-cert keys and records are sent "
                  "in the clear");
    tcp_warn_of_missing_targets(s->hub, &s->config);
    event_log(LEVEL_INFO, "limits", NULL, "%s connections, and %s bytes a body",
              count_text(options.max_connections).text,
              count_text(body_pool_limit(s->bodies)).text);
    event_log(LEVEL_INFO, "listening", NULL, "%s serves the lake %s", e.url, s->lake.folder);
    tcp_listeners_announce(&s->producers);
    offer_console(s, e.url);
    return true;
}

static bool start_lanes(server *s, error *err) {
    lake *const lakes[LANE_COUNT] = {[LANE_DEFINITIONS] = &s->lake,
                                     [LANE_CONSOLE] = &s->console_lake,
                                     [LANE_CONSOLE_WORK] = &s->console_work_lake};
    bool ok = lake_connect(&s->console_lake, s->lake.folder, LAKE_EXISTING, err) &&
              lake_connect(&s->console_work_lake, s->lake.folder, LAKE_EXISTING, err);
    for (size_t i = 0; ok && i < LANE_COUNT; i++)
        ok = (s->lanes[i] = worker_start(s, lakes[i], err));
    return ok;
}

static bool start(server *s, error *err) {
    if (!config_load(s->flags->config, CONFIG_WHOLE, &s->config, err))
        return false;
    config_use_stores(&s->config);
    server_options o = settle(s->flags, &s->config);
    /* Connections get half of the descriptors, MQTT's and Forward's a quarter, and files the rest.
     */
    size_t for_connections = o.memory / 8, descriptors = open_files_raise_limit() / 2;
    size_t for_bodies = MAX(o.memory / 8, MIN(2 * MAX_BODY_BYTES, o.memory / 4));
    size_t for_producers = tcp_listeners_are_wanted(&s->config) ? o.memory / 4 : 0;
    s->bodies = body_pool_new(for_bodies);
    bool ok = read_certificate(s, &o, err) &&
              open_streams(s, &o, o.memory - for_connections - for_bodies - for_producers, err);
    if (ok) {
        s->queries = sql_queue_new(s->lake.folder);
        s->sessions = sessions_open(s, s->lake.folder);
    }
    ok = ok && start_lanes(s, err) && (s->athena = athena_open(s, err)) &&
         (s->scheduler = scheduler_start(s, s->lake.folder, crawlers_start_due, err));
    listener_options options = {
        .threads = MIN((o.threads + 1) / 2, MAX_LOOPS),
        .max_connections = MIN(for_connections / CONNECTION_BYTES, descriptors),
        .tls_cert = o.tls_cert ? buf_text(&s->tls_cert) : NULL,
        .tls_key = o.tls_cert ? buf_text(&s->tls_key) : NULL,
        .bodies = s->bodies,
        .counts = &s->network_counts,
        .context = s,
        .admit = routes_admit,
        .refuse = routes_refuse,
        .handle = routes_handle,
    };
    tcp_resources resources = {options.threads, for_producers / 4 * 3, for_producers / 4,
                               descriptors / 2};
    ok = ok && tcp_listeners_start(&s->producers, s, &s->config, &resources, err) &&
         start_listening(s, options, o.listen, err) &&
         scheduler_configure(s->scheduler, &s->config, err);
    if (ok)
        server_defer(s, NULL, crawlers_start_due, NULL);
    return ok;
}

/* Also undoes a start that failed. */
static void stop(server *s) {
    bool was_serving = s->local;
    listener_stop(s->network);
    listener_stop(s->local);
    tcp_listeners_stop(&s->producers);
    if (s->hub)
        address_withdraw(s->lake.folder);
    scheduler_stop(s->scheduler);
    sql_queue_stop(s->queries);
    listener_close(s->network);
    listener_close(s->local);
    for (size_t i = 0; i < LANE_COUNT; i++)
        worker_close(s->lanes[i]);
    tcp_listeners_close(&s->producers);
    athena_close(s->athena);
    scheduler_free(s->scheduler);
    error err;
    if (was_serving && !hub_flush(s->hub, NULL, &err))
        event_log(LEVEL_WARNING, "undelivered", NULL, "%s; the next start goes on from here",
                  err.text);
    if (s->hub)
        hub_close(s->hub);
    sessions_close(s->sessions);
    lake_close(&s->console_lake);
    lake_close(&s->console_work_lake);
    lake_close(&s->lake);
    free(s->queries);
    body_pool_free(s->bodies);
    buf_free(&s->tls_cert);
    buf_free(&s->tls_key);
    config_free(&s->config);
}

static sigset_t stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* Ends the process if stopping takes too long or another signal comes. That loses nothing:
 * all that weir stores survives kill -9. */
static void *watch_stop(void *is_done) {
    sigset_t signals = stop_signals();
    sigtimedwait(&signals, NULL, &(struct timespec){STOP_SECONDS});
    if (*(atomic_bool *)is_done)
        return NULL;
    event_log(LEVEL_WARNING, "stopped", NULL, "with work left, which the next start will do");
    _exit(0);
}

bool server_run(const server_options *flags, error *err) {
    sigset_t signals = stop_signals();
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    server s = {flags, .config_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!interrupt_check(err) || !start(&s, err)) {
        stop(&s);
        return false;
    }
    for (int number; sigwait(&signals, &number) == 0 && number == SIGHUP;)
        server_defer(&s, NULL, reload, NULL);

    event_log(LEVEL_INFO, "stopping", NULL, "answering open requests, then delivering");
    atomic_bool is_done = false;
    pthread_t watcher;
    bool is_watched = pthread_create(&watcher, NULL, watch_stop, &is_done) == 0;
    stop(&s);
    is_done = true;
    if (is_watched) {
        pthread_kill(watcher, SIGINT);
        pthread_join(watcher, NULL);
    }
    event_log(LEVEL_INFO, "stopped", NULL, "cleanly");
    return true;
}
