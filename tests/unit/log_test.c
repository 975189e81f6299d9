/* The log alone: on the simulated machine, and then with real threads. */
#include <inttypes.h>
#include <semaphore.h>

#include "base/threads.h"
#include "check.h"
#include "sim_machine.h"
#include "stream/log_keys.h"

static char *folder;
static log_syncer *syncer;
static error err;

#define MUST(call) CHECK(call, "%s", err.text)

typedef struct {
    int calls;
    append_status status;
    uint64_t position;
} reply;

static void note_reply(void *context, append_result result) {
    reply *r = context;
    *r = (reply){r->calls + 1, result.status, result.position};
}

static void start_append(stream_log *l, const char *text, const char *key, reply *r) {
    span record = span_of(text);
    *r = (reply){0};
    log_append(l, &(log_entry){FRAME_TEXT, &record, 1, span_of(key)}, note_reply, r);
}

static reply append(stream_log *l, const char *text, const char *key) {
    reply r;
    start_append(l, text, key, &r);
    log_syncer_step(syncer);
    CHECK(r.calls == 1, "%d answers", r.calls);
    return r;
}

static stream_log *must_open(uint64_t sealed) {
    stream_log *l = log_open(syncer, folder, sealed, &err);
    MUST(l);
    assert(l);
    return l;
}

static stream_log *fresh_log(void) {
    sim_reset(1);
    return must_open(0);
}

/* Adds each record and a comma to `out`, and closes the view. */
static bool read_view(log_view *v, uint64_t from, buf *out) {
    log_chunk chunk = {0};
    bool ok = v != NULL;
    while (ok && from < log_view_end(v)) {
        ok = log_view_read(v, &from, UINT64_MAX, 200, &chunk, &err);
        for (size_t i = 0; ok && i < chunk.record_count; i++) {
            buf_add(out, chunk.bytes.ptr + chunk.records[i].offset, chunk.records[i].len);
            buf_add_byte(out, ',');
        }
    }
    log_chunk_free(&chunk);
    log_view_close(v);
    return ok;
}

static void expect_records(uint64_t from, const char *want) {
    buf got = {0};
    MUST(read_view(log_view_open(folder, from, UINT64_MAX, &err), from, &got));
    CHECK(strcmp(buf_text(&got), want) == 0, "%s, not %s", buf_text(&got), want);
    buf_free(&got);
}

static void records_come_back_with_only_nul_between(void) {
    stream_log *l = fresh_log();
    const span records[] = {SPAN("a\0b"), SPAN(""), SPAN("{\"c\":1}")};
    reply r = {0};
    log_append(l, &(log_entry){FRAME_OPAQUE, records, 3, SPAN("key")}, note_reply, &r);
    CHECK(r.calls == 0, "answered before the sync");
    int64_t first_arrival = sim.now;
    sim.now -= 5000000;
    uint64_t second = append(l, "d", "").position, position = 0;
    log_view *v = log_view_open(folder, 0, log_state_of(l).synced, &err);
    log_chunk c = {0};
    MUST(log_view_read(v, &position, UINT64_MAX, MIB, &c, &err));
    CHECK(c.record_count == 4 && position == log_view_end(v), "%zu records", c.record_count);
    for (uint32_t i = 0; i < c.record_count; i++) {
        log_record got = c.records[i];
        CHECK(span_equal((span){c.bytes.ptr + got.offset, got.len}, i < 3 ? records[i] : SPAN("d")),
              "record %u", i);
        CHECK(got.index == i % 3 && got.position == (i < 3 ? 0 : second) &&
                  got.kind == (i < 3 ? FRAME_OPAQUE : FRAME_TEXT) && got.arrival == first_arrival &&
                  got.offset + got.len < c.bytes.len,
              "record %u", i);
        memset(c.bytes.ptr + got.offset, 0, got.len);
    }
    for (size_t i = 0; i < c.bytes.len; i++)
        CHECK(c.bytes.ptr[i] == 0, "byte %zu", i);
    log_chunk_free(&c);
    log_view_close(v);
    log_close(l);
}

static void any_position_aligns_to_the_next_frame(void) {
    stream_log *l = fresh_log();
    char *large = text_format("%*s", 70000, "");
    uint64_t starts[] = {append(l, "a", "").position, append(l, large, "").position,
                         append(l, "b", "k").position, log_state_of(l).synced};
    log_view *v = log_view_open(folder, 0, UINT64_MAX, &err);
    for (uint64_t at = 0, i = 0, got; at <= starts[3]; at += at < 200 || at > 70000 ? 1 : 7) {
        i += at > starts[i];
        MUST(log_view_align(v, at, &got, &err));
        CHECK(got == starts[i], "%" PRIu64 " gives %" PRIu64, at, got);
    }
    log_view_close(v);
    log_close(l);
    free(large);
}

static void a_view_outlives_a_release(void) {
    stream_log *l = fresh_log();
    append(l, "a", "");
    log_view *v = log_view_open(folder, 0, UINT64_MAX, &err);
    uint64_t sealed = log_state_of(l).synced;
    MUST(log_release(l, sealed, &err));
    append(l, "b", "");
    buf got = {0};
    MUST(read_view(v, 0, &got));
    CHECK(strcmp(buf_text(&got), "a,") == 0, "%s", buf_text(&got));
    CHECK(!log_view_open(folder, 0, UINT64_MAX, &err) && err.code == ERR_CONFLICT, "%s", err.text);
    expect_records(sealed, "b,");
    log_close(l);
    CHECK(!log_open(syncer, folder, 0, &err) && err.code == ERR_CORRUPT, "a lost start");
    CHECK(!log_open(syncer, folder, MIB, &err) && err.code == ERR_CORRUPT, "a lost end");
    buf_free(&got);
}

static void a_full_segment_is_followed_by_another(void) {
    stream_log *l = fresh_log();
    char *large = text_format("%*s", (int)MAX_FRAME_BYTES, "");
    CHECK(append(l, large, "").status == APPEND_STORED, "the largest entry");
    uint64_t second = append(l, "b", "").position, *bases;
    size_t count;
    MUST(segment_list(folder, &bases, &count, &err));
    CHECK(count == 2 && bases[1] == second, "%zu segments", count);
    buf got = {0};
    MUST(read_view(log_view_open(folder, 0, UINT64_MAX, &err), 0, &got));
    CHECK(got.len == MAX_FRAME_BYTES + 3, "%zu bytes", got.len);
    buf_free(&got);
    log_close(l);
    free(bases);
    free(large);
}

static void damage_to_any_acknowledged_byte_is_reported(void) {
    stream_log *l = fresh_log();
    append(l, "first", "k");
    append(l, "last", "");
    uint64_t end = segment_offset(&(segment){0}, log_state_of(l).synced);
    log_close(l);
    char *path = segment_path(folder, 0);
    file f = {0};
    MUST(file_open(&f, path, O_RDWR, &err));
    buf got = {0};
    for (uint64_t at = 0; at < end; at++) {
        uint8_t byte;
        MUST(file_read(&f, &byte, 1, at, &err));
        MUST(file_write(&f, (span){&(uint8_t){byte ^ 4}, 1}, at, &err));
        CHECK(!log_open(syncer, folder, 0, &err) && err.code == ERR_CORRUPT, "byte %" PRIu64, at);
        CHECK(!read_view(log_view_open(folder, 0, UINT64_MAX, &err), 0, &got) &&
                  err.code == ERR_CORRUPT,
              "byte %" PRIu64, at);
        MUST(file_write(&f, (span){&byte, 1}, at, &err));
    }
    expect_records(0, "first,last,");
    buf_free(&got);
    file_close(&f);
    free(path);
}

static void keys_last_a_day_through_releases_and_restarts(void) {
    stream_log *l = fresh_log();
    reply original, repeat;
    start_append(l, "a", "k", &original);
    start_append(l, "a", "k", &repeat);
    CHECK(repeat.calls == 0, "the repeat did not wait");
    CHECK(append(l, "b", "k").status == APPEND_KEY_CONFLICT, "another body");
    CHECK(original.status == APPEND_STORED && repeat.status == APPEND_REPEATED, "the same body");
    uint64_t sealed = 0;
    for (int hour = 1; hour <= 100; hour++) {
        sim.now += KEY_LIFETIME_MICROS / 24;
        char key[16];
        for (int age = 0; age < MIN(hour, 25); age++) {
            (void)snprintf(key, sizeof key, "%d", hour - age);
            CHECK(append(l, "x", key).status == (age ? APPEND_REPEATED : APPEND_STORED),
                  "hour %d, age %d", hour, age);
        }
        if (hour == 24 || hour == 25)
            CHECK((append(l, "a", "k").status == APPEND_STORED) == (hour == 25), "hour %d", hour);
        MUST(log_release(l, sealed = log_state_of(l).synced, &err));
        log_close(l);
        sim_lose_power();
        l = must_open(sealed);
    }
    char *path = text_format("%s/keys.1", folder);
    struct stat status;
    CHECK(stat(path, &status) == 0 && (size_t)status.st_size < 60 * sizeof(log_key), "it grows");
    free(path);
    log_close(l);
}

static log_key numbered_key(uint64_t n) {
    return (log_key){{n * 0x9e3779b97f4a7c15 >> 20, n}, n};
}

static void the_oldest_keys_make_way(void) {
    atomic_size_t shared = 0;
    key_table tables[3] = {0};
    const size_t room[] = {MAX_KEYS_OF_A_LOG, MAX_KEYS_OF_A_LOG, MIN_KEYS_OF_A_LOG};
    for (size_t i = 0; i < COUNT(tables); i++) {
        tables[i].shared_capacity = &shared;
        for (uint64_t n = 0; n < room[i] + 100; n++)
            keys_add(&tables[i], numbered_key(n));
        keys_drop_from(&tables[i], room[i]);
        size_t wrong = 0;
        for (uint64_t n = 0; n < room[i] + 100; n++) {
            log_key key = numbered_key(n);
            wrong += (keys_find(&tables[i], &key) != NULL) != (n >= 100 && n < room[i]);
        }
        CHECK(wrong == 0, "%zu keys of table %zu", wrong, i);
    }
    for (size_t i = 0; i < COUNT(tables); i++)
        keys_free(&tables[i]);
    CHECK(shared == 0, "room is not given back");
}

static void want_of_room_slows_down_and_passes(void) {
    stream_log *l = fresh_log();
    append(l, "a", "");
    sim.free_bytes = SIM_DISK_BYTES / 10;
    CHECK(append(l, "b", "k").status == APPEND_SLOW_DOWN, "within the reserve");
    sim.free_bytes = SIM_DISK_BYTES;
    sim_plan(FAULT_FULL, 1);
    CHECK(append(l, "c", "k").status == APPEND_SLOW_DOWN, "on a full disk");
    sim_heal();
    char *large = text_format("%*s", (int)MIB, "");
    reply waiting, refused;
    start_append(l, "d", "k", &waiting);
    start_append(l, large, "", &refused);
    CHECK(refused.calls == 1 && refused.status == APPEND_SLOW_DOWN, "past the memory");
    log_close(l);
    CHECK(waiting.calls == 1 && waiting.status == APPEND_STORED, "with room again");
    expect_records(0, "a,d,");
    free(large);
}

static void a_failed_sync_stops_the_log(void) {
    stream_log *l = fresh_log();
    append(l, "a", "");
    sim_plan(FAULT_ERROR, 3); /* open, write, sync */
    CHECK(append(l, "b", "").status == APPEND_FAILED, "the append that met it");
    CHECK(append(l, "c", "").status == APPEND_FAILED, "a later one");
    CHECK(strstr(log_state_of(l).failure.text, "cannot sync"), "%s", log_state_of(l).failure.text);
    log_close(l);
}

enum { IDS = 12 };

/* What a test knows of a log. Each record is its id, and has that as its key. */
typedef struct {
    bool is_acknowledged[IDS], was_seen[IDS];
    int sealed_copies[IDS];
    uint64_t sealed;
} history;

/* Adds to `copies` what is not sealed, and gives the end; or 0 if it cannot be read. */
static uint64_t count_pending(history *h, int *copies) {
    buf text = {0};
    log_view *v = log_view_open(folder, h->sealed, UINT64_MAX, &err);
    uint64_t end = v ? log_view_end(v) : 0;
    bool ok = read_view(v, h->sealed, &text);
    for (char *p = (char *)buf_text(&text); ok && *p; p++) {
        long id = strtol(p, &p, 10);
        copies[id]++;
        h->was_seen[id] = true;
    }
    buf_free(&text);
    return ok ? end : 0;
}

static void send_all(history *h) {
    enum { GROUP = 3 };
    stream_log *l = log_open(syncer, folder, h->sealed, &err);
    for (int first = 0; l && first < IDS; first += GROUP) {
        reply replies[GROUP];
        for (int i = 0; i < GROUP; i++) {
            char *id = text_format("%0*d", 40 * (i + 1), first + i);
            start_append(l, id, id, &replies[i]);
            free(id);
        }
        log_syncer_step(syncer);
        for (int i = 0; i < GROUP; i++)
            h->is_acknowledged[first + i] |= replies[i].status <= APPEND_REPEATED;
        if (first % 2 && !log_state_of(l).failure.code) {
            uint64_t end = count_pending(h, h->sealed_copies);
            h->sealed = MAX(h->sealed, end);
            (void)!log_release(l, h->sealed, &err);
        }
    }
    log_close(l);
}

static void check_history(history *h, const char *when, uint64_t seed) {
    history before = *h;
    err.text[0] = 0;
    count_pending(h, before.sealed_copies);
    for (int id = 0; id < IDS; id++)
        CHECK(before.sealed_copies[id] <= 1 &&
                  before.sealed_copies[id] >= (before.is_acknowledged[id] || before.was_seen[id]),
              "seed %" PRIu64 ", %s: %d copies of %d. %s", seed, when, before.sealed_copies[id], id,
              err.text);
}

static void any_two_faults_lose_and_repeat_nothing(void) {
    sim_reset(0);
    send_all(&(history){0});
    uint64_t calls = sim.calls;
    for (uint64_t seed = 0; seed < 12 * calls * FAULT_KINDS && !checks_failed; seed++) {
        history h = {0};
        sim_reset(seed);
        sim_plan(seed % FAULT_KINDS, 1 + seed / FAULT_KINDS % calls);
        send_all(&h);
        if (sim_random(2))
            sim_lose_power();
        sim_plan(sim_random(FAULT_KINDS), 1 + sim_random(sim_random(2) ? 20 : calls));
        send_all(&h);
        sim_lose_power();
        check_history(&h, "after the faults", seed);
        send_all(&h);
        sim_lose_power();
        check_history(&h, "after sending again", seed);
        CHECK(!memchr(h.is_acknowledged, 0, IDS), "seed %" PRIu64 ": it did not recover", seed);
    }
}

enum { PRODUCERS = 4, ROUNDS = 200 };

typedef struct {
    sem_t answered;
    append_status status;
} waiter;

static void wake(void *context, append_result result) {
    waiter *w = context;
    w->status = result.status;
    sem_post(&w->answered);
}

static atomic_int stored, repeated, read_failures;

/* Each sends the same keyed records, while the first also reads and releases. */
static void produce(void *log, size_t index) {
    waiter w;
    sem_init(&w.answered, 0, 0);
    for (int i = 0; i < ROUNDS; i++) {
        span record = {(const uint8_t *)&i, sizeof i};
        log_append(log, &(log_entry){FRAME_OPAQUE, &record, 1, record}, wake, &w);
        sem_wait(&w.answered);
        stored += w.status == APPEND_STORED;
        repeated += w.status == APPEND_REPEATED;
        if (index == 0 && i % 20 == 0) {
            uint64_t sealed = log_state_of(log).synced;
            buf text = {0};
            read_failures +=
                !log_release(log, sealed, &err) ||
                !read_view(log_view_open(folder, sealed, UINT64_MAX, &err), sealed, &text);
            buf_free(&text);
        }
    }
    sem_destroy(&w.answered);
}

static void racing_threads_store_a_key_once(void) {
    char name[] = "/tmp/weir-log-XXXXXX";
    folder = mkdtemp(name);
    syncer = log_syncer_new(2, MIB);
    stream_log *l = must_open(0);
    run_on_threads(PRODUCERS, produce, l);
    CHECK(stored == ROUNDS && repeated == (PRODUCERS - 1) * ROUNDS, "%d and %d", stored, repeated);
    CHECK(log_state_of(l).frames == ROUNDS && !read_failures, "%s", err.text);
    log_close(l);
    log_syncer_free(syncer);
    MUST(path_remove(folder, &err));
    folder = NULL;
}

int main(void) {
    sim_start();
    folder = text_format("%s/log", sim.root);
    syncer = log_syncer_new(0, MIB);
    RUN(records_come_back_with_only_nul_between);
    RUN(any_position_aligns_to_the_next_frame);
    RUN(a_view_outlives_a_release);
    RUN(a_full_segment_is_followed_by_another);
    RUN(damage_to_any_acknowledged_byte_is_reported);
    RUN(keys_last_a_day_through_releases_and_restarts);
    RUN(the_oldest_keys_make_way);
    RUN(want_of_room_slows_down_and_passes);
    RUN(a_failed_sync_stops_the_log);
    RUN(any_two_faults_lose_and_repeat_nothing);
    log_syncer_free(syncer);
    free(folder);
    sim_stop();
    RUN(racing_threads_store_a_key_once);
    return test_summary();
}
