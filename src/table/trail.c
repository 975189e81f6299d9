#include "table/trail.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hex.h"
#include "base/members.h"
#include "base/memory.h"
#include "catalog/backups.h"
#include "catalog/runs.h"
#include "store/buckets.h"
#include "store/whole.h"
#include "table/outbox.h"

bool table_is_in_lake(const lake *l, const table_def *t) {
    char *location = lake_location(l, t), *path = store_readable_path(location, NULL);
    bool is_within = path_is_within(path, l->folder);
    free(path);
    free(location);
    return is_within;
}

bool table_has_trail(lake *l, const table_def *t, bool *out, error *err) {
    arena text = {0};
    backup_place *places;
    size_t count;
    bool ok = catalog_backup_places(l->catalog, &text, &places, &count, err);
    *out = ok && count && !table_is_in_lake(l, t);
    free(places);
    arena_free(&text);
    return ok;
}

bool trail_add_definition(lake *l, const table_def *t, error *err) {
    catalog *c = l->catalog;
    id_text run_id = random_id();
    int64_t version;
    bool has_trail = false;
    return (!t->version || table_has_trail(l, t, &has_trail, err)) &&
           (!has_trail || (catalog_next_version(c, t->id, &version, err) &&
                           catalog_add_run(c, t->id, version, run_id.text, err) &&
                           catalog_add_trail_entry(c, t->id, run_id.text, 0, NULL, 0, err)));
}

char *trail_key(const trail_name *name) {
    return text_format(TRAIL_FOLDER "/.%s-%" PRId64 "-%012" PRId64 "-%" PRId64, name->lake.text,
                       name->table_id, name->serial, name->spare);
}

bool trail_name_parse(const char *text, trail_name *out) {
    enum { ID_BYTES = sizeof out->lake.text - 1 };
    *out = (trail_name){0};
    if (*text++ != '.' || hex_count(text) != ID_BYTES)
        return false;
    memcpy(out->lake.text, text, ID_BYTES);
    text += ID_BYTES;
    int64_t *numbers[] = {&out->table_id, &out->serial, &out->spare};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        char *rest;
        if (*text != '-' || !ascii_is_digit((uint8_t)text[1]))
            return false;
        *numbers[i] = strtoll(text + 1, &rest, 10);
        text = rest;
    }
    return !*text;
}

/* The last line of an entry's file. */
static void add_checksum(buf *out, span body) {
    buf_printf(out, "\n%016" PRIx64 "\n", (uint64_t)XXH64(body.ptr, body.len, 0));
}

json_t *trail_read(const char *location, const trail_name *name, error *err) {
    char *key = trail_key(name);
    buf text = {0}, checksum = {0};
    json_t *entry = NULL;
    if (store_read_whole(location, key, &text, err)) {
        size_t len = strcspn(buf_text(&text), "\n");
        add_checksum(&checksum, (span){text.ptr, len});
        if (span_equal(buf_span(&checksum), (span){text.ptr + len, text.len - len}))
            entry = json_loadb((const char *)text.ptr, len, 0, NULL);
        const char *run_id = member_text(entry, "run");
        if (json_number_at(entry, "format") != TRAIL_FORMAT ||
            json_number_at(entry, "table") != name->table_id ||
            json_number_at(entry, "serial") != name->serial || !is_run_id(run_id)) {
            fail(err, ERR_CORRUPT, "%s/%s is damaged, or was written by a newer weir", location,
                 key);
            json_decref(entry);
            entry = NULL;
        }
    }
    buf_free(&checksum);
    buf_free(&text);
    free(key);
    return entry;
}

/* A zeroed one is safe to close. */
typedef struct {
    json_t *entry; /* NULL if the run has none */
    trail_name name;
    char *location, *folder;
    store *store;
    store_upload *spares;
    size_t spare_count;
} delivery;

static bool delivery_open(delivery *d, lake *l, const table_def *t, const char *run_id,
                          error *err) {
    *d = (delivery){.name.table_id = t->id};
    if (!catalog_trail_entry(l->catalog, run_id, &d->entry, err))
        return false;
    if (!d->entry)
        return true;
    d->name.serial = json_number_at(d->entry, "serial");
    d->location = lake_location(l, t);
    d->folder = text_format("%s/" OUTBOX_FOLDER "/%s", l->folder, run_id);
    d->store = store_open(d->location);
    if (!catalog_lake_id(l->catalog, &d->name.lake, err))
        return false;
    const json_t *files = json_object_get(d->entry, "files");
    bool replaces = json_array_size(json_object_get(d->entry, "replaced"));
    for (trail_name spare = d->name; replaces && d->spare_count < json_array_size(files);) {
        const char *staged = member_text(json_array_get(files, d->spare_count), "staged_name");
        spare.spare++;
        *PUSH(d->spares, d->spare_count) =
            (store_upload){outbox_path(l, run_id, staged), trail_key(&spare)};
    }
    return true;
}

static void delivery_close(delivery *d) {
    for (size_t i = 0; i < d->spare_count; i++) {
        free((char *)d->spares[i].path);
        free((char *)d->spares[i].key);
    }
    if (d->store)
        d->store->close(d->store);
    free(d->spares);
    free(d->folder);
    free(d->location);
    json_decref(d->entry);
}

static bool tell(const backup_place *place, const delivery *d, error *err) {
    char *key = text_format(ANNOUNCEMENTS_FOLDER "/%016" PRIx64,
                            (uint64_t)XXH64(d->location, strlen(d->location), 0));
    /* A folder that is not there may be on a disk that is not mounted. */
    bool ok = (is_bucket_url(place->location) ? store_is_prompt(place->location)
                                              : access(place->location, F_OK) == 0) &&
              store_write_whole(place->location, key, span_of(d->location), d->folder, err);
    free(key);
    return ok;
}

/* Lets a restore find a table that is newer than its backup. A place that cannot be reached holds
 * up no delivery: the next one tries again. */
static void announce(lake *l, const delivery *d) {
    catalog *c = l->catalog;
    arena text = {0};
    backup_place *places = NULL;
    size_t count = 0;
    error ignored;
    bool is_done;
    bool ok = catalog_is_announced(c, d->name.table_id, d->location, &is_done, &ignored) &&
              !is_done && catalog_backup_places(c, &text, &places, &count, &ignored);
    for (size_t i = 0; i < count; i++)
        ok &= tell(&places[i], d, &ignored);
    ok = ok && catalog_begin_write(c, &ignored) &&
         catalog_set_announced(c, d->name.table_id, d->location, &ignored);
    (void)!catalog_end(c, ok, &ignored);
    free(places);
    arena_free(&text);
}

static bool write_entry(const char *location, const trail_name *name, const json_t *entry,
                        const char *scratch, error *err) {
    char *key = trail_key(name), *body = allocated(json_dumps(entry, JSON_COMPACT));
    buf text = {0};
    buf_add_text(&text, body);
    add_checksum(&text, span_of(body));
    bool ok = store_write_whole(location, key, buf_span(&text), scratch, err);
    buf_free(&text);
    free(body);
    free(key);
    return ok;
}

bool trail_is_hollow(const json_t *entry) {
    return json_is_true(json_object_get(entry, "hollow"));
}

bool trail_hollow(const char *location, const trail_name *name, const char *scratch, error *err) {
    static const char *const telling[] = {"conditions", "partitions", "files", "replaced"};
    json_t *entry = trail_read(location, name, err);
    if (!entry)
        return err->code == ERR_NOT_FOUND || err->code == ERR_CORRUPT;
    bool was_hollow = trail_is_hollow(entry);
    for (size_t i = 0; i < COUNT(telling); i++)
        json_object_del(entry, telling[i]);
    json_object_set_new(entry, "hollow", json_true());
    bool ok = was_hollow || write_entry(location, name, entry, scratch, err);
    json_decref(entry);
    return ok;
}

bool trail_begin_delivery(lake *l, const table_def *t, const char *run_id, error *err) {
    delivery d;
    bool ok = delivery_open(&d, l, t, run_id, err);
    /* A run without files may have no folder, as backups do not keep empty ones. */
    ok = ok && (!d.entry || folder_make(d.folder, err));
    if (ok && d.entry) {
        announce(l, &d);
        /* One of its own is written again, as the try that left it may not have synced it. */
        json_t *there = trail_read(d.location, &d.name, err);
        ok = there ? strcmp(member_text(there, "run"), run_id) == 0 ||
                         fail(err, ERR_IO,
                              "another copy of this lake has delivered to %s: of a lake and one "
                              "restored from it, only one may write",
                              d.location)
                   : err->code == ERR_NOT_FOUND;
        ok = ok && d.store->put(d.store, d.spares, d.spare_count, err) &&
             write_entry(d.location, &d.name, d.entry, d.folder, err);
        json_decref(there);
    }
    delivery_close(&d);
    return ok;
}

bool trail_end_delivery(lake *l, const table_def *t, const char *run_id, error *err) {
    delivery d;
    bool ok = delivery_open(&d, l, t, run_id, err);
    const char **keys = NEW_ARRAY(const char *, d.spare_count);
    for (size_t i = 0; i < d.spare_count; i++)
        keys[i] = d.spares[i].key;
    ok = ok && (!d.spare_count || d.store->remove(d.store, keys, d.spare_count, err));
    free(keys);
    delivery_close(&d);
    return ok;
}
