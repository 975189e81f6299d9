#include "job/load_records.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

#define SOURCE_PREFIX "file:"
/* Some file systems keep times to only two seconds. */
#define SETTLING_MICROS (2 * MICROS_PER_SECOND)
enum { MAX_GENERATION_DIGITS = 3 };

static uint64_t nanos(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

bool file_state_read(const char *path, file_state *out, error *err) {
    struct statx s;
    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &s) != 0)
        return fail_errno(err, "cannot read %s", path);
    bool is_settled = (int64_t)(nanos(s.stx_ctime) / 1000) < clock_now() - SETTLING_MICROS;
    *out = (file_state){
        .identity = {makedev(s.stx_dev_major, s.stx_dev_minor), s.stx_ino,
                     s.stx_mask & STATX_BTIME ? nanos(s.stx_btime) : 0},
        .size = s.stx_size,
        .stamp = is_settled ? nanos(s.stx_ctime) + 3 * nanos(s.stx_mtime) : 0,
    };
    return true;
}

struct record_list {
    load_record **items;
    size_t count;
};

static void index_add(record_index *index, span key, load_record *record) {
    size_t count = index->keys.count, number = names_add(&index->keys, key);
    struct record_list *list = number == count ? PUSH(index->lists, count) : &index->lists[number];
    *PUSH(list->items, list->count) = record;
}

static struct record_list index_find(const record_index *index, span key) {
    size_t number = names_find(&index->keys, key);
    return number == NAME_MISSING ? (struct record_list){0} : index->lists[number];
}

static void index_free(record_index *index) {
    for (size_t i = 0; i < index->keys.count; i++)
        free(index->lists[i].items);
    free(index->lists);
    names_free(&index->keys);
}

static span without_compression(const char *path) {
    const char *dot = strrchr(path, '.');
    bool has_ending = dot && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".zst") == 0);
    return (span){(const uint8_t *)path, has_ending ? (size_t)(dot - path) : strlen(path)};
}

/* Splits `app.log.3` into `app.log` and 3. Any other name is its own stem, of generation -1. */
static long generation_of(span name, span *stem) {
    size_t digits = 0;
    while (digits < name.len && ascii_is_digit(name.ptr[name.len - 1 - digits]))
        digits++;
    bool has_one = digits && digits <= MAX_GENERATION_DIGITS && digits < name.len &&
                   name.ptr[name.len - 1 - digits] == '.';
    *stem = (span){name.ptr, has_one ? name.len - 1 - digits : name.len};
    return has_one ? strtol((const char *)name.ptr + stem->len + 1, NULL, 10) : -1;
}

/* A record's detail is these numbers in hexadecimal, each followed by a space, and then the path.
 */
#define DETAIL_NUMBERS(r)                                                                          \
    {&(r)->sequence,                                                                               \
     &(r)->state.identity.device,                                                                  \
     &(r)->state.identity.inode,                                                                   \
     &(r)->state.identity.birth,                                                                   \
     &(r)->state.size,                                                                             \
     &(r)->state.stamp,                                                                            \
     &(r)->print.head,                                                                             \
     &(r)->print.high,                                                                             \
     &(r)->print.low}

static bool parse_record(const source_position *position, load_record *r, error *err) {
    *r = (load_record){.source = position->source, .end = position->reached};
    uint64_t *numbers[] = DETAIL_NUMBERS(r);
    r->path = position->detail;
    for (size_t i = 0; i < COUNT(numbers); i++) {
        char *rest;
        *numbers[i] = strtoull(r->path, &rest, 16);
        if (*rest != ' ')
            return fail(err, ERR_CORRUPT, "the catalog's record %s is damaged", r->source);
        r->path = rest + 1;
    }
    return true;
}

position_move load_records_write(load_records *all, const load_record *before, load_record now) {
    now.sequence = ++all->last_sequence;
    uint64_t *numbers[] = DETAIL_NUMBERS(&now);
    buf text = {0};
    for (size_t i = 0; i < COUNT(numbers); i++)
        buf_printf(&text, "%" PRIx64 " ", *numbers[i]);
    buf_add_text(&text, now.path);
    const char *detail = arena_text(&all->text, buf_span(&text));
    text.len = 0;
    buf_printf(&text, SOURCE_PREFIX "%s", random_id().text);
    const char *source = before ? before->source : arena_text(&all->text, buf_span(&text));
    buf_free(&text);
    return (position_move){before ? before->end : 0, {source, now.end, detail}};
}

static int oldest_first(const void *a, const void *b) {
    uint64_t x = ((const load_record *)a)->sequence, y = ((const load_record *)b)->sequence;
    return (x > y) - (x < y);
}

static int newest_first(const void *a, const void *b) {
    return oldest_first(*(load_record *const *)b, *(load_record *const *)a);
}

bool load_records_read(load_records *all, catalog *c, int64_t table_id, error *err) {
    source_position *positions;
    bool ok =
        catalog_positions(c, table_id, SOURCE_PREFIX, &all->text, &positions, &all->count, err);
    all->items = NEW_ARRAY(load_record, all->count);
    for (size_t i = 0; ok && i < all->count; i++)
        ok = parse_record(&positions[i], &all->items[i], err);
    free(positions);
    qsort(all->items, all->count, sizeof *all->items, oldest_first);
    for (size_t i = 0; ok && i < all->count; i++) {
        load_record *r = &all->items[i];
        span name = without_compression(r->path), stem;
        index_add(&all->by_identity, identity_key(&r->state.identity), r);
        index_add(&all->by_name, name, r);
        if (generation_of(name, &stem) >= 0)
            index_add(&all->by_name, stem, r);
        all->last_sequence = r->sequence;
    }
    return ok;
}

void load_records_free(load_records *all) {
    index_free(&all->by_identity);
    index_free(&all->by_name);
    free(all->items);
    arena_free(&all->text);
    *all = (load_records){0};
}

load_record *load_records_of(const load_records *all, file_identity identity) {
    struct record_list list = index_find(&all->by_identity, identity_key(&identity));
    return list.count ? list.items[list.count - 1] : NULL;
}

/* Given that `key` leads to the record and is the start of `name`: rotation adds a number or a
 * date, raises the number, or compresses. */
static bool rotates_to(const load_record *r, span key, span name) {
    span old = without_compression(r->path), old_stem, stem;
    return old.len == key.len ||
           (generation_of(old, &old_stem) < generation_of(name, &stem) && stem.len == key.len);
}

static bool is_separator(uint8_t c) {
    return c == '.' || c == '-' || c == '_';
}

load_record **load_records_named(const load_records *all, const char *path, size_t *count) {
    load_record **found = NULL;
    *count = 0;
    bool has_own_path = false;
    span name = without_compression(path);
    for (span key = name; key.len; key.len--) {
        const uint8_t *cut = key.ptr + key.len;
        if (key.len == name.len || (is_separator(cut[0]) && ascii_is_digit(cut[1]))) {
            struct record_list list = index_find(&all->by_name, key);
            for (size_t i = list.count; i--;) {
                bool is_own_path = strcmp(list.items[i]->path, path) == 0;
                if (rotates_to(list.items[i], key, name) && !(is_own_path && has_own_path))
                    *PUSH(found, *count) = list.items[i];
                has_own_path |= is_own_path;
            }
        }
        if (!ascii_is_digit(cut[-1]) && !is_separator(cut[-1]))
            break;
    }
    if (found)
        qsort((void *)found, *count, sizeof *found, newest_first);
    return found;
}
