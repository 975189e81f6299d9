#include "table/outbox.h"

#include <dirent.h>

#include "base/hex.h"
#include "base/memory.h"
#include "catalog/dropped.h"
#include "catalog/runs.h"
#include "table/locks.h"

bool run_begin(run *r, const lake *l, error *err) {
    *r = (run){.id = random_id()};
    r->folder = text_format("%s/" OUTBOX_FOLDER "/%s", l->folder, r->id.text);
    return lock_take(l, LOCK_RUN, r->id.text, false, &r->alive, err) &&
           folder_make_synced(r->folder, err);
}

char *outbox_path(const lake *l, const char *run_id, const char *name) {
    return text_format("%s/" OUTBOX_FOLDER "/%s/%s", l->folder, run_id, name);
}

/* The caller holds the run's lock, so it cannot be committed meanwhile. */
static bool remove_unless_committed(lake *l, const char *run_id, error *err) {
    char *folder = outbox_path(l, run_id, "");
    bool is_committed;
    bool ok = catalog_has_run(l->catalog, run_id, &is_committed, err) &&
              (is_committed || path_remove(folder, err));
    free(folder);
    return ok;
}

void run_end(run *r, lake *l) {
    error ignored;
    if (r->folder)
        remove_unless_committed(l, r->id.text, &ignored);
    file_close(&r->alive);
    free(r->folder);
    *r = (run){0};
}

void outbox_release(lake *l, const char *run_id) {
    file held = {0};
    error ignored;
    bool is_committed;
    if (catalog_has_run(l->catalog, run_id, &is_committed, &ignored) && !is_committed &&
        lock_take(l, LOCK_RUN, run_id, false, &held, &ignored))
        remove_unless_committed(l, run_id, &ignored);
    file_close(&held);
}

bool is_run_id(const char *name) {
    size_t len = sizeof(id_text) - 1;
    return hex_count(name) == len && !name[len];
}

/* No drop can come between the look at the leases and the commit. */
static bool forget_leftovers(lake *l, int64_t table_id, error *err) {
    bool is_leased;
    bool ok = catalog_begin_write(l->catalog, err) && lease_exists(l, table_id, &is_leased, err) &&
              (is_leased || catalog_forget_leftovers(l->catalog, table_id, err));
    return catalog_end(l->catalog, ok, err);
}

static void forget_dropped(lake *l) {
    int64_t *ids;
    size_t count;
    error ignored;
    bool ok = catalog_tables_with_leftovers(l->catalog, &ids, &count, &ignored);
    for (size_t i = 0; ok && i < count; i++)
        ok = forget_leftovers(l, ids[i], &ignored);
    free(ids);
}

void outbox_sweep(lake *l) {
    forget_dropped(l);
    char *path = text_format("%s/" OUTBOX_FOLDER, l->folder);
    DIR *outbox = opendir(path);
    free(path);
    if (!outbox)
        return;
    for (const struct dirent *entry; (entry = readdir(outbox));)
        if (is_run_id(entry->d_name))
            outbox_release(l, entry->d_name);
    closedir(outbox);
}
