#include <inttypes.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "job/timetable/health.h"
#include "server/sql_jobs.h"
#include "server/state.h"
#include "server/tcp_protocols.h"
#include "stream/kinesis/kinesis.h"

/* It needs no key, so it names no stream and no cause. */
void report_health(server *s, lake *l, http_request *r, void *context) {
    (void)l, (void)context;
    size_t count, stopped = 0, troubled = 0;
    stream_report *streams = hub_report(s->hub, &count);
    for (size_t i = 0; i < count; i++) {
        stopped += streams[i].log.failure.code != ERR_NONE;
        troubled += streams[i].problem.code != ERR_NONE;
    }
    free(streams);
    kinesis_report *sources = kinesis_reports(s->hub, &count);
    for (size_t i = 0; i < count; i++)
        stopped += sources[i].log.failure.code != ERR_NONE;
    free(sources);
    if (stopped)
        reply_error(r, 503, "a stream has stopped: the server's log and `weir status` say why");
    else
        reply_status(r, troubled ? "degraded" : "ok");
}

enum { STREAM_METRICS = 16 };

typedef struct {
    struct {
        const char *name, *help;
        uint64_t value;
    } items[STREAM_METRICS];
} stream_metrics;

static stream_metrics metrics_of(const stream_report *s, int64_t now) {
    const stream_ledger *ledger = &s->ledger;
    uint64_t sealed = ledger->sealed_bytes - (uint64_t)s->origin;
    uint64_t accepted = MAX(s->log.synced, ledger->sealed_bytes) - (uint64_t)s->origin;
    int64_t waited = s->oldest_pending ? MAX(now - s->oldest_pending, 0) : 0;
    return (stream_metrics){{
        {"requests_total", "Requests stored since the server started", s->log.frames},
        {"accepted_bytes_total", "Bytes of log that are durable", accepted},
        {"sealed_bytes_total", "Bytes of log that are committed as files", sealed},
        {"pending_bytes", "Bytes of log not yet sealed", accepted - sealed},
        {"pending_age_seconds", "How long the oldest of them has waited",
         (uint64_t)(waited / MICROS_PER_SECOND)},
        {"awaiting_transform_bytes", "Bytes of log that its transform has yet to do",
         s->awaiting_bytes},
        {"records_total", "Records sealed", ledger->records},
        {"replayed_total", "Rejected records that were fed in again", ledger->replayed},
        {"landed_total", "Records that became rows", ledger->landed},
        {"rejected_total", "Records that were set aside", ledger->rejected},
        {"dropped_total", "Records that the stream's rules leave out", ledger->dropped},
        {"duplicates_total", "Dropped records whose key had landed before", ledger->duplicates},
        {"dropped_keys_total", "Keys that Firehose's rules left out of rows", ledger->dropped_keys},
        {"out_of_range_total", "Rows outside the table's projection or folder layout",
         ledger->out_of_range},
        {"stopped", "1 if the stream takes no more records", s->log.failure.code != ERR_NONE},
        {"failing", "1 if it cannot accept, transform, seal or deliver",
         s->problem.code != ERR_NONE},
    }};
}

static void add_heading(buf *out, const char *prefix, const char *name, const char *help) {
    buf_printf(out, "# HELP %s%s %s.\n# TYPE %s%s %s\n", prefix, name, help, prefix, name,
               strstr(name, "_total") ? "counter" : "gauge");
}

static void add_label(buf *out, const char *name, const char *value) {
    buf_printf(out, "{%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            buf_add_byte(out, '\\');
        buf_add_byte(out, *value == '\n' ? 'n' : (uint8_t)*value);
    }
    buf_add_text(out, "\"}");
}

static void add_streams(buf *out, hub *h) {
    size_t count;
    stream_report *streams = hub_report(h, &count);
    int64_t now = clock_now();
    for (size_t m = 0; m < STREAM_METRICS; m++) {
        for (size_t i = 0; i < count; i++) {
            stream_metrics all = metrics_of(&streams[i], now);
            if (i == 0)
                add_heading(out, "weir_stream_", all.items[m].name, all.items[m].help);
            buf_printf(out, "weir_stream_%s", all.items[m].name);
            add_label(out, "stream", streams[i].name);
            buf_printf(out, " %" PRIu64 "\n", all.items[m].value);
        }
    }
    free(streams);
}

static void add_kinesis(buf *out, hub *h) {
    static const char *const metrics[][2] = {
        {"requests_total", "Requests stored since the server started"},
        {"accepted_bytes_total", "Bytes of log that are durable"},
        {"stopped", "1 if the Kinesis stream takes no more records"},
    };
    size_t count;
    kinesis_report *streams = kinesis_reports(h, &count);
    for (size_t m = 0; count && m < COUNT(metrics); m++) {
        add_heading(out, "weir_kinesis_", metrics[m][0], metrics[m][1]);
        for (const kinesis_report *k = streams; k < streams + count; k++) {
            const uint64_t values[] = {k->log.frames, k->log.synced,
                                       k->log.failure.code != ERR_NONE};
            buf_printf(out, "weir_kinesis_%s", metrics[m][0]);
            add_label(out, "stream", k->name);
            buf_printf(out, " %" PRIu64 "\n", values[m]);
        }
    }
    free(streams);
}

static void add_listeners(buf *out, const tcp_listeners *listeners) {
    static const char *const metrics[TCP_COUNTER_COUNT][2] = {
        [TCP_CONNECTIONS] = {"connections", "Open connections"},
        [TCP_HELD_BYTES] = {"held_bytes", "Memory held by packets, answers and unsynced records"},
        [TCP_ACCEPTED] = {"connections_total", "Connections taken"},
        [TCP_FAULTS] = {"faults_total", "Connections closed for a reason that is logged"},
        [TCP_RECEIVED_BYTES] = {"received_bytes_total", "Bytes read"},
        [TCP_STORED_RECORDS] = {"stored_total", "Records of the log that were synced"},
        [TCP_REFUSED_RECORDS] = {"refused_total", "Those that no rule or stream took"},
        [TCP_PAUSES] = {"pauses_total", "Times that a connection was made to wait"},
    };
    for (tcp_counter m = 0; m < TCP_COUNTER_COUNT; m++) {
        for (size_t i = 0, shown = 0; i < PROTOCOL_COUNT; i++) {
            if (!listeners->each[i])
                continue;
            if (!shown++)
                add_heading(out, "weir_listener_", metrics[m][0], metrics[m][1]);
            buf_printf(out, "weir_listener_%s", metrics[m][0]);
            add_label(out, "protocol", tcp_protocols[i]->name);
            buf_printf(out, " %" PRIu64 "\n", tcp_listener_count(listeners->each[i], m));
        }
    }
}

static void add_jobs(buf *out, const job_health *jobs, size_t count) {
    static const char *const metrics[][2] = {
        {"failing", "Instants that have failed, and not succeeded since"},
        {"pending", "Instants that are waiting, running or to be tried again"},
        {"last_run_timestamp_seconds", "When its last run began"},
        {"reached_timestamp_seconds", "The latest instant for which it has succeeded"},
        {"next_run_timestamp_seconds", "Its next planned instant"},
    };
    for (size_t m = 0; count && m < COUNT(metrics); m++) {
        add_heading(out, "weir_job_", metrics[m][0], metrics[m][1]);
        for (const job_health *h = jobs; h < jobs + count; h++) {
            const int64_t values[] = {(int64_t)h->counts.failing, (int64_t)h->counts.unfinished,
                                      h->last.started / MICROS_PER_SECOND,
                                      h->progress.reached / MICROS_PER_SECOND,
                                      h->next / MICROS_PER_SECOND};
            buf_printf(out, "weir_job_%s", metrics[m][0]);
            add_label(out, "job", h->name);
            buf_printf(out, " %" PRId64 "\n", values[m]);
        }
    }
}

/* The other metrics matter most when the catalog cannot be read, so that is one of them. */
static bool add_recorded_jobs(buf *out, const char *lake_folder) {
    lake l = {0};
    job_health *jobs = NULL;
    size_t count = 0;
    error err;
    bool ok =
        lake_connect(&l, lake_folder, LAKE_EXISTING, &err) && jobs_examine(&l, &jobs, &count, &err);
    if (ok)
        add_jobs(out, jobs, count);
    jobs_health_free(jobs, count);
    lake_close(&l);
    return ok;
}

static void add_gauge(buf *out, const char *name, const char *help, size_t value) {
    add_heading(out, "weir_", name, help);
    buf_printf(out, "weir_%s %zu\n", name, value);
}

void report_metrics(server *s, lake *l, http_request *r, void *context) {
    (void)l, (void)context;
    buf out = {0};
    add_gauge(&out, "http_connections", "Open connections", s->network_counts.connections);
    add_gauge(&out, "http_body_bytes", "Memory held by request bodies", body_pool_used(s->bodies));
    add_heading(&out, "weir_http_", "replies_total", "Replies by status");
    for (unsigned status = 0; status < STATUS_COUNT; status++) {
        uint64_t count = s->network_counts.replies[status];
        if (count)
            buf_printf(&out, "weir_http_replies_total{code=\"%u\"} %" PRIu64 "\n", status, count);
    }
    uint64_t running, waiting;
    sql_jobs_count(s, &running, &waiting);
    add_gauge(&out, "sql_running", "Statements that are running", running);
    add_gauge(&out, "sql_waiting", "Statements that wait for their turn", waiting);
    add_listeners(&out, &s->producers);
    add_streams(&out, s->hub);
    add_kinesis(&out, s->hub);
    bool is_readable = add_recorded_jobs(&out, s->lake.folder);
    add_gauge(&out, "jobs_unreadable", "1 if the record of jobs cannot be read", !is_readable);
    http_reply(r, 200, "text/plain; version=0.0.4; charset=utf-8", buf_span(&out));
    buf_free(&out);
}
