/* What the hub does as time passes, on a clock that the test sets. */
#include <errno.h>

#include "base/memory.h"
#include "base/os.h"
#include "base/stage.h"
#include "catalog/files.h"
#include "check.h"
#include "job/config.h"
#include "stream/health.h"

static error err;
#define MUST(call) CHECK(call, "%s", err.text)

static os_calls real;
static int64_t now_seconds;
static bool is_outbox_broken;
static int outbox_tries;

static int fake_clock(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){.tv_sec = now_seconds};
    return 0;
}

static int fake_mkdir(const char *path, mode_t mode) {
    if (!is_outbox_broken || !strstr(path, "/" OUTBOX_FOLDER "/"))
        return real.mkdir(path, mode);
    outbox_tries++;
    errno = EIO;
    return -1;
}

static stage scratch;
static lake l;
static hub *h;

static void start(void) {
    now_seconds = 1700000000;
    MUST(stage_open(&scratch, temporary_folder(), &err));
    MUST(h = hub_open(&(hub_options){scratch.folder.path, 1, .is_manual = true}, &err));
    MUST(lake_open(&l, scratch.folder.path, LAKE_EXISTING, &err));
    MUST(stream_create_with_table(&l, h, "a", &err) && stream_create_with_table(&l, h, "b", &err));
}

static void finish(void) {
    lake_close(&l);
    hub_close(h);
    stage_close(&scratch);
}

static void expect_stored(void *context, append_result result) {
    (void)context;
    CHECK(result.status == APPEND_STORED, "%s", result.reason);
}

static void send_to(const char *stream) {
    log_entry entry = {FRAME_TEXT, &SPAN("{\"id\":1}"), 1};
    CHECK(hub_append(h, stream, &entry, expect_stored, NULL), "there is no stream %s", stream);
    hub_step(h);
}

static void wait_seconds(int64_t seconds) {
    now_seconds += seconds;
    hub_step(h);
}

static stream_health health_of(size_t index) {
    stream_health *all, one = {0};
    size_t count;
    MUST(streams_examine(&l, true, &all, &count, &err));
    if (index < count)
        one = all[index];
    free(all);
    return one;
}

static void age_counts_from_the_oldest_pending_record(void) {
    start();
    for (uint64_t round = 1; round <= 2; round++) {
        wait_seconds(1000);
        send_to("a");
        wait_seconds(DEFAULT_BUFFER_SECONDS - 1);
        send_to("a");
        CHECK(health_of(0).pending_seconds == DEFAULT_BUFFER_SECONDS - 1, "sealed early");
        wait_seconds(1);
        CHECK(health_of(0).ledger.landed == 2 * round, "not sealed in time");
    }
    finish();
}

static void a_clock_set_far_back_does_not_hold_records(void) {
    start();
    send_to("a");
    wait_seconds(-86400);
    CHECK(health_of(0).ledger.landed == 1, "still pending");
    finish();
}

static void a_stream_that_nobody_seals_is_stalled(void) {
    start();
    send_to("a");
    now_seconds += DEFAULT_BUFFER_SECONDS + 60;
    CHECK(!health_of(0).problem.code, "stalled within its grace");
    now_seconds++;
    stream_health a = health_of(0);
    CHECK(strstr(a.problem.text, "stalled"), "%s", a.problem.text);
    CHECK(!health_of(1).problem.code, "an empty stream is stalled");
    finish();
}

static void a_failing_stream_backs_off_and_recovers(void) {
    start();
    send_to("a");
    is_outbox_broken = true;
    wait_seconds(DEFAULT_BUFFER_SECONDS);
    for (int i = 0; i < 40; i++)
        wait_seconds(1);
    CHECK(outbox_tries > 3 && outbox_tries < 10, "%d tries", outbox_tries);
    stream_health a = health_of(0);
    CHECK(strstr(a.problem.text, "cannot seal stream a"), "%s", a.problem.text);

    is_outbox_broken = false;
    send_to("b");
    MUST(hub_flush(h, "b", &err));
    CHECK(health_of(1).ledger.landed == 1 && !health_of(0).ledger.landed,
          "one waits for the other");
    wait_seconds(30);
    a = health_of(0);
    CHECK(a.ledger.landed == 1 && !a.problem.code, "%s", a.problem.text);
    finish();
}

static uint64_t rows_in(const table_name *name) {
    table_def t;
    table_totals totals = {0};
    MUST(catalog_get_table(l.catalog, name, &t, &err) &&
         catalog_totals(l.catalog, t.id, &totals, &err));
    table_def_free(&t);
    return totals.rows;
}

static void a_change_first_seals_under_the_old_definition(void) {
    start();
    send_to("a");
    stream_def s;
    MUST(catalog_get_stream(l.catalog, "a", &s, &err));
    table_name old_table = s.table;
    MUST(table_name_parse("b", &s.table, &err));
    s.version = 2;
    s.buffer_bytes = 1;
    MUST(hub_update_stream(h, &s, 1, &err));
    CHECK(!hub_update_stream(h, &s, 1, &err) && err.code == ERR_CONFLICT, "%s", err.text);
    send_to("a");
    send_to("a");
    CHECK(rows_in(&old_table) == 1 && rows_in(&s.table) == 2, "rows went to the wrong table");
    stream_def_free(&s);
    finish();
}

static void a_removal_that_cannot_seal_keeps_the_stream(void) {
    start();
    send_to("a");
    is_outbox_broken = true;
    CHECK(!hub_delete_stream(h, "a", &err), "removed with a record pending");
    is_outbox_broken = false;
    send_to("a");
    table_name table = health_of(0).table;
    MUST(hub_delete_stream(h, "a", &err));
    CHECK(rows_in(&table) == 2, "a record was lost");
    CHECK(!hub_flush(h, "a", &err) && err.code == ERR_NOT_FOUND, "%s", err.text);
    finish();
}

static void one_process_has_the_hub(void) {
    start();
    hub *second = hub_open(&(hub_options){scratch.folder.path, 1, .is_manual = true}, &err);
    CHECK(!second && err.code == ERR_CONFLICT, "%s", err.text);
    hub_close(second);
    finish();
}

int main(void) {
    real = os;
    os.clock_gettime = fake_clock;
    os.mkdir = fake_mkdir;
    RUN(age_counts_from_the_oldest_pending_record);
    RUN(a_clock_set_far_back_does_not_hold_records);
    RUN(a_stream_that_nobody_seals_is_stalled);
    RUN(a_failing_stream_backs_off_and_recovers);
    RUN(a_change_first_seals_under_the_old_definition);
    RUN(a_removal_that_cannot_seal_keeps_the_stream);
    RUN(one_process_has_the_hub);
    return test_summary();
}
