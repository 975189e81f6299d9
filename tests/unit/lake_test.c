/* Commits, deliveries and snapshots, with every call to the disk failing or crashing in turn. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"
#include "catalog/files.h"
#include "check.h"
#include "schema/text.h"
#include "store/store.h"
#include "table/commit.h"
#include "table/deliver.h"
#include "table/location.h"
#include "table/snapshot.h"

static char *folder;
static table_name name;
static error err;

#define MUST(call) CHECK(call, "%s", err.text)

static lake fresh_lake(void) {
    lake l;
    MUST(path_remove(folder, &err));
    MUST(lake_open(&l, folder, LAKE_CREATE, &err));
    return l;
}

static bool read_or_define(lake *l, table_def *t) {
    if (catalog_get_table(l->catalog, &name, t, &err))
        return true;
    *t = (table_def){.name = name, .timezone = text_copy("UTC"), .format = &format_parquet};
    bool ok = schema_parse(SPAN("p string, a array<struct<b:int>>"), &t->schema, &err) &&
              schema_parse(SPAN("p string"), &t->partition_keys, &err);
    schema_assign_ids(&t->schema);
    t->schema.children[0].id = 70;
    t->file_schema = field_copy(&t->schema);
    field_remove(&t->file_schema, 0);
    field_add(&t->file_schema, EXTRA_COLUMN, TYPE_STRING)->id = 99;
    return ok && location_choose(l, t, NULL, &err);
}

static bool write_file(const char *path, span bytes) {
    file f = {0};
    bool ok = file_open(&f, path, O_WRONLY | O_CREAT, &err) && file_write(&f, bytes, 0, &err) &&
              file_sync(&f, &err);
    file_close(&f);
    return ok;
}

/* Commits a file for each letter, which is all that it holds. A letter's two cases have one key. */
static bool commit_letters(lake *l, const char *letters, table_change change) {
    run r;
    size_t count = strlen(letters);
    staged_file *files = NEW_ARRAY(staged_file, count);
    bool ok = run_begin(&r, l, &err);
    for (size_t i = 0; ok && i < count; i++) {
        uint8_t letter = (uint8_t)letters[i];
        files[i] = (staged_file){text_format("%s/%zu", r.folder, i),
                                 text_format("p=%c/file", ascii_lower(letter)), 4, 1, 1};
        ok = write_file(files[i].path, (span){&letter, 1});
    }
    change.files = files;
    change.file_count = count;
    ok = ok && table_commit(l, &r, &change, &err);
    run_end(&r, l);
    for (size_t i = 0; i < count; i++) {
        free(files[i].path);
        free(files[i].key);
    }
    free(files);
    return ok;
}

static bool all_files(snapshot *s, snapshot_file_list *files) {
    bool ok = true;
    for (size_t i = 0; ok && i < s->partition_count; i++)
        ok = snapshot_files(s, i, files, &err);
    return ok;
}

/* Replaces all that the table holds. True once that is committed. */
static bool replace_with(lake *l, const char *letters) {
    table_def t = {0};
    snapshot s = {0};
    snapshot_file_list old = {0};
    bool ok = read_or_define(l, &t) &&
              (!t.id || (snapshot_open(&s, l, &name, &err) && all_files(&s, &old)));
    int64_t *ids = NEW_ARRAY(int64_t, old.count);
    for (size_t i = 0; i < old.count; i++)
        ids[i] = old.items[i].id;
    snapshot_close(&s);
    ok = ok && commit_letters(l, letters,
                              (table_change){&t, .replaced = ids, .replaced_count = old.count});
    if (ok)
        table_deliver_if_possible(l, &t);
    free(ids);
    free(old.items);
    table_def_free(&t);
    return ok;
}

typedef struct {
    char text[128];
} letter_set;

static int by_byte(const void *a, const void *b) {
    return *(const char *)a - *(const char *)b;
}

static void add_letter(letter_set *set, const char *path) {
    buf bytes = {0};
    bool is_whole = file_read_whole(path, &bytes, &err) && bytes.len == 1;
    size_t len = strlen(set->text);
    set->text[len] = (char)(is_whole ? bytes.ptr[0] : '?');
    qsort(set->text, len + 1, 1, by_byte);
    buf_free(&bytes);
}

static letter_set read_snapshot(snapshot *s) {
    letter_set set = {0};
    snapshot_file_list files = {0};
    MUST(all_files(s, &files));
    for (size_t i = 0; i < files.count; i++)
        add_letter(&set, files.items[i].path);
    free(files.items);
    return set;
}

static letter_set queried(lake *l) {
    snapshot s;
    MUST(snapshot_open(&s, l, &name, &err));
    letter_set set = read_snapshot(&s);
    snapshot_close(&s);
    return set;
}

typedef struct {
    char *root;
    bool with_hidden;
    letter_set set;
} folder_reader;

static bool read_key(void *context, const store_entry *entry) {
    const char *key = entry->key;
    folder_reader *reader = context;
    char *path = text_format("%s/%s", reader->root, key);
    if (reader->with_hidden || *path_name(key) != '.')
        add_letter(&reader->set, path);
    free(path);
    return true;
}

static letter_set listed(const char *under, bool with_hidden) {
    folder_reader reader = {text_format("%s/%s", folder, under), with_hidden, {{0}}};
    store *s = store_open(reader.root);
    MUST(s->list(s, read_key, &reader, &err));
    s->close(s);
    free(reader.root);
    return reader.set;
}

#define CHECK_LETTERS(set, expected)                                                               \
    do {                                                                                           \
        letter_set found = (set);                                                                  \
        CHECK(strcmp(found.text, expected) == 0, "found '%s', not '%s'", found.text, expected);    \
    } while (0)

typedef enum { FAIL_ONCE, FAIL_FROM_THEN_ON, CRASH } fault;
enum { CRASHED = 10, REFUSED, COMMITTED, UNDISTURBED };

static os_calls real;
static fault fault_kind;
static long calls_left;
static bool links_work;

static bool strikes(void) {
    calls_left--;
    if (calls_left == -1 && fault_kind == CRASH)
        _exit(CRASHED);
    errno = EIO;
    return calls_left == -1 || (calls_left < 0 && fault_kind == FAIL_FROM_THEN_ON);
}

static int faulty_open(const char *path, int flags, mode_t mode) {
    return strikes() ? -1 : real.open(path, flags, mode);
}
static ssize_t faulty_pread(int fd, void *to, size_t len, off_t offset) {
    return strikes() ? -1 : real.pread(fd, to, len, offset);
}
static ssize_t faulty_pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
    return strikes() ? -1 : real.pwritev(fd, parts, count, offset);
}
static int faulty_sync(int fd) {
    return strikes() || fd < 0 ? -1 : 0;
}
static int faulty_rename(const char *from, const char *to, unsigned flags) {
    return strikes() ? -1 : real.rename(from, to, flags);
}
static int faulty_link(const char *from, const char *to) {
    if (strikes())
        return -1;
    errno = EXDEV;
    return links_work ? real.link(from, to) : -1;
}
static int faulty_unlink(const char *path) {
    return strikes() ? -1 : real.unlink(path);
}
static int faulty_mkdir(const char *path, mode_t mode) {
    return strikes() ? -1 : real.mkdir(path, mode);
}
static int faulty_rmdir(const char *path) {
    return strikes() ? -1 : real.rmdir(path);
}

static int replace_with_fault(const char *letters, long nth) {
    pid_t child = fork();
    if (child == 0) {
        real = os;
        calls_left = nth;
        os.open = faulty_open;
        os.pread = faulty_pread;
        os.pwritev = faulty_pwritev;
        os.fsync = os.syncfs = faulty_sync;
        os.rename = faulty_rename;
        os.link = faulty_link;
        os.unlink = faulty_unlink;
        os.mkdir = faulty_mkdir;
        os.rmdir = faulty_rmdir;
        lake l;
        bool ok = lake_open(&l, folder, LAKE_EXISTING, &err) && replace_with(&l, letters);
        _exit(!ok ? REFUSED : calls_left < 0 ? COMMITTED : UNDISTURBED);
    }
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* `A` is a rewriting of `a`, so the two may be listed with each other's neighbours. */
static void fault_each_call(void) {
    int outcome = 0;
    long nth = 0;
    for (; outcome != UNDISTURBED && !checks_failed; nth++) {
        lake l = fresh_lake();
        MUST(replace_with(&l, "abc"));
        lake_close(&l);

        outcome = replace_with_fault("Axy", nth);
        CHECK(outcome >= CRASHED, "call %ld: the child ended with %d", nth, outcome);
        letter_set seen = listed(TABLES_FOLDER, false);
        CHECK(!strchr(seen.text, '?') && strpbrk(seen.text, "aA") &&
                  !(strpbrk(seen.text, "bc") && strpbrk(seen.text, "Axy")),
              "call %ld: a listing has '%s'", nth, seen.text);

        MUST(lake_open(&l, folder, LAKE_EXISTING, &err));
        letter_set now = queried(&l);
        bool is_new = outcome == CRASHED ? *now.text == 'A' : outcome != REFUSED;
        CHECK_LETTERS(now, is_new ? "Axy" : "abc");
        CHECK_LETTERS(listed(TABLES_FOLDER, true), now.text);
        CHECK_LETTERS(listed(OUTBOX_FOLDER, true), "");
        lake_close(&l);
    }
    CHECK(nth > 30, "only %ld calls were tried", nth);
}

static void every_fault_leaves_all_or_nothing(void) {
    for (fault_kind = FAIL_ONCE; fault_kind <= CRASH; fault_kind++)
        for (int i = 0; i < 2; i++) {
            links_work = i;
            fault_each_call();
        }
}

static void a_snapshot_outlives_replacement(void) {
    lake l = fresh_lake();
    snapshot first, second;
    MUST(replace_with(&l, "ab"));
    MUST(snapshot_open(&first, &l, &name, &err));
    MUST(replace_with(&l, "Ax"));
    MUST(snapshot_open(&second, &l, &name, &err));
    MUST(replace_with(&l, "yz"));
    CHECK_LETTERS(read_snapshot(&first), "ab");
    CHECK_LETTERS(read_snapshot(&second), "Ax");
    CHECK_LETTERS(queried(&l), "yz");
    CHECK_LETTERS(listed(TABLES_FOLDER, true), "ab");
    table_totals totals;
    MUST(catalog_totals(l.catalog, first.table.id, &totals, &err));
    CHECK(totals.rows == 2 && totals.undelivered_files == 2, "the totals count replaced files");

    snapshot_close(&first);
    CHECK_LETTERS(read_snapshot(&second), "Ax");
    snapshot_close(&second);
    CHECK_LETTERS(listed(TABLES_FOLDER, true), "yz");
    CHECK_LETTERS(listed(OUTBOX_FOLDER, true), "");
    MUST(snapshot_open(&first, &l, &name, &err));
    CHECK(first.partition_count == 2 && strcmp(first.partitions[1].values[0], "z") == 0,
          "%zu partitions are left", first.partition_count);
    snapshot_close(&first);
    lake_close(&l);
}

static void a_snapshot_outlives_delivery(void) {
    lake l = fresh_lake();
    table_def t;
    snapshot s;
    MUST(read_or_define(&l, &t) && commit_letters(&l, "ab", (table_change){.table = &t}));
    MUST(snapshot_open(&s, &l, &name, &err));
    MUST(table_deliver(&l, &t, &err));
    CHECK_LETTERS(listed(TABLES_FOLDER, true), "ab");
    CHECK_LETTERS(read_snapshot(&s), "ab");
    snapshot_close(&s);
    CHECK_LETTERS(listed(OUTBOX_FOLDER, true), "");
    table_def_free(&t);
    lake_close(&l);
}

static void a_sweep_spares_a_live_run(void) {
    lake l = fresh_lake();
    run r;
    MUST(run_begin(&r, &l, &err));
    outbox_sweep(&l);
    CHECK(access(r.folder, F_OK) == 0, "a live run was swept");
    file_close(&r.alive);
    outbox_sweep(&l);
    CHECK(access(r.folder, F_OK) != 0, "a dead run was left");
    run_end(&r, &l);
    lake_close(&l);
}

static void the_loser_of_a_race_changes_nothing(void) {
    const int64_t first_file = 1;
    const position_move move = {0, {"log:a", 10, ""}};
    const struct {
        const char *name;
        bool is_new_table;
        table_change change;
    } races[] = {
        {"creating", true, {0}},
        {"changing the schema", false, {.has_new_schema = true}},
        {"replacing a file", false, {.replaced = &first_file, .replaced_count = 1}},
        {"moving a position", false, {.moves = &move, .move_count = 1}},
        {"depending on all files", false, {.depends_on_all_files = true}},
    };
    for (size_t i = 0; i < COUNT(races); i++) {
        lake l = fresh_lake();
        table_def winner = {0}, loser = {0};
        MUST(races[i].is_new_table || replace_with(&l, "a"));
        MUST(read_or_define(&l, &winner) && read_or_define(&l, &loser));
        table_change change = races[i].change;
        change.table = &winner;
        MUST(commit_letters(&l, "w", change));
        letter_set before = queried(&l);
        change.table = &loser;
        CHECK(!commit_letters(&l, "l", change) && err.code == ERR_CONFLICT, "%s", races[i].name);
        CHECK_LETTERS(queried(&l), before.text);
        CHECK_LETTERS(listed(OUTBOX_FOLDER, true), "");
        table_def_free(&winner);
        table_def_free(&loser);
        lake_close(&l);
    }
}

static void field_ids_are_kept(void) {
    lake l = fresh_lake();
    table_def t;
    MUST(replace_with(&l, ""));
    MUST(catalog_get_table(l.catalog, &name, &t, &err));
    CHECK(t.schema.children[0].id == 70 && t.schema.children[1].children[0].children[0].id == 4,
          "in the schema of the records");
    CHECK(t.file_schema.child_count == 2 && t.file_schema.children[1].id == 99, "of _extra");
    table_def_free(&t);
    lake_close(&l);
}

int main(void) {
    /* In memory: the faults come from the seam, and real syncs would only take time. */
    folder = text_format("/dev/shm/weir-lake-test-%s", random_id().text);
    MUST(table_name_parse("t", &name, &err));
    RUN(every_fault_leaves_all_or_nothing);
    RUN(a_snapshot_outlives_replacement);
    RUN(a_snapshot_outlives_delivery);
    RUN(a_sweep_spares_a_live_run);
    RUN(the_loser_of_a_race_changes_nothing);
    RUN(field_ids_are_kept);
    MUST(path_remove(folder, &err));
    free(folder);
    return test_summary();
}
