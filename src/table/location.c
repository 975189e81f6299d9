#include "table/location.h"

#include "base/file.h"
#include "base/memory.h"
#include "catalog/dropped.h"
#include "store/buckets.h"
#include "store/store.h"

/* A local bucket is also a folder, which another table may name as such. */
static char *physical_location(const lake *l, const char *stored) {
    char *location = lake_resolve(l, stored), *path = store_readable_path(location, NULL);
    free(location);
    return path;
}

static bool paths_overlap(const char *a, const char *b) {
    return path_is_within(a, b) || path_is_within(b, a);
}

typedef struct {
    const lake *lake;
    char *physical;
} claim;

static bool overlaps_claim(void *context, const char *stored) {
    const claim *wanted = context;
    char *taken = physical_location(wanted->lake, stored);
    bool overlaps = paths_overlap(wanted->physical, taken);
    free(taken);
    return overlaps;
}

/* Whether tables that overlap it may be stored under names which its own do not lead to. */
static bool has_unknown_names(const lake *l, const char *stored, const char *physical) {
    char *buckets = is_bucket_url(stored) ? NULL : buckets_local_folder();
    bool meets_buckets = buckets && paths_overlap(physical, buckets);
    free(buckets);
    return meets_buckets || path_is_within(l->folder, physical);
}

/* A folder can be stored as a local bucket's URL, as a whole path, or relative to the lake. */
static bool find_overlap(lake *l, const char *stored, const char *physical, table_search *s,
                         error *err) {
    if (has_unknown_names(l, stored, physical))
        return catalog_search_own_tables(l->catalog, s, err);
    const char *names[] = {physical, is_bucket_url(stored) ? stored : NULL,
                           path_is_within(physical, l->folder) ? physical + strlen(l->folder) + 1
                                                               : NULL};
    bool ok = true;
    for (size_t i = 0; ok && !s->location && i < COUNT(names); i++)
        ok = !names[i] || catalog_search_own_tables_near(l->catalog, names[i], s, err);
    return ok;
}

bool location_check_unshared(lake *l, const table_def *t, error *err) {
    claim wanted = {l, physical_location(l, t->location)};
    table_search other = {t->id, overlaps_claim, &wanted};
    bool ok = find_overlap(l, t->location, wanted.physical, &other, err);
    if (ok && other.location) {
        char *taken = physical_location(l, other.location);
        ok = fail(err, ERR_EXISTS,
                  "%s overlaps %s, where table %s lives: each table needs a folder of its own",
                  wanted.physical, taken, other.name.text);
        free(taken);
    }
    free(other.location);
    free(wanted.physical);
    return ok;
}

/* Engines that list folders pass over names that start with a dot or an underscore. */
static bool find_data_file(void *context, const store_entry *entry) {
    const char *name = path_name(entry->key);
    if (!*name || *name == '.' || *name == '_')
        return true;
    *(char **)context = text_copy(entry->key);
    return false;
}

static bool check_empty(const lake *l, const table_def *t, error *err) {
    char *location = lake_location(l, t), *found = NULL;
    store *s = store_open(location);
    bool ok = s->list(s, find_data_file, &found, err) &&
              (!found || fail(err, ERR_EXISTS,
                              "%s already holds files, such as %s, which other engines would read "
                              "as part of the table: a new table needs an empty folder",
                              location, found));
    s->close(s);
    free(found);
    free(location);
    return ok;
}

/* A location inside the lake is kept relative, so that it moves with the lake. */
static bool set_typed(const lake *l, table_def *t, const char *typed, error *err) {
    char *resolved = store_resolve(typed, err);
    if (!resolved)
        return false;
    bool ok = !path_is_within(l->folder, resolved);
    if (ok) {
        bool is_inside = path_is_within(resolved, l->folder);
        t->location = text_copy(is_inside ? resolved + strlen(l->folder) + 1 : resolved);
        ok = !path_is_within(t->location, OUTBOX_FOLDER) &&
             !path_is_within(t->location, JOBS_FOLDER) &&
             !path_is_within(t->location, REJECTS_FOLDER) &&
             !path_is_within(t->location, RESULTS_FOLDER) &&
             !path_is_within(t->location, STREAMS_FOLDER) &&
             strcmp(t->location, TABLES_FOLDER) != 0;
    }
    free(resolved);
    return ok ||
           fail(err, ERR_USAGE,
                "--location %s holds the lake's own files: give the table a folder of its own",
                typed);
}

/* No table has a dot in its name. */
static bool set_default(const lake *l, table_def *t, error *err) {
    t->location = text_format(TABLES_FOLDER "/%s/%s", t->name.database, t->name.table);
    for (int number = 2; !check_empty(l, t, err); number++) {
        bool was_dropped;
        if (err->code != ERR_EXISTS ||
            !catalog_has_dropped_at(l->catalog, t->location, &was_dropped, err) || !was_dropped)
            return false;
        free(t->location);
        t->location =
            text_format(TABLES_FOLDER "/%s/%s.%d", t->name.database, t->name.table, number);
    }
    return true;
}

bool location_choose(lake *l, table_def *t, const char *typed, error *err) {
    if (!typed)
        return set_default(l, t, err) && location_check_unshared(l, t, err);
    return set_typed(l, t, typed, err) && location_check_unshared(l, t, err) &&
           check_empty(l, t, err);
}
