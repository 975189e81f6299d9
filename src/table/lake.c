#include "table/lake.h"

#include <unistd.h>

#include "base/memory.h"
#include "store/buckets.h"
#include "store/store.h"
#include "table/deliver.h"
#include "table/locks.h"
#include "table/outbox.h"
#include "table/publishing/publishing.h"

/* What fails here is tried again by the next command, and `weir status` reports it. */
void lake_recover(lake *l) {
    error ignored;
    table_name *names = NULL;
    size_t count;
    if (lock_is_held(l, LOCK_HUB, "") ||
        !catalog_list_busy_tables(l->catalog, &names, &count, &ignored))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        table_def t;
        if (catalog_get_table(l->catalog, &names[i], &t, &ignored))
            table_deliver_if_possible(l, &t);
        table_def_free(&t);
    }
    free(names);
    outbox_sweep(l);
    publish_in_passing(l, false);
}

static bool check_not_restoring(const lake *l, error *err) {
    char *path = text_format("%s/" RESTORING_FILE, l->folder);
    bool ok =
        access(path, F_OK) != 0 ||
        fail(err, ERR_IO, "%s is only partly restored: run `weir restore` again, or wait for it",
             l->folder);
    free(path);
    return ok;
}

bool lake_connect(lake *l, const char *folder, lake_mode mode, error *err) {
    *l = (lake){0};
    if (!*folder || strstr(folder, "://"))
        return fail(err, ERR_USAGE, "the lake is a local folder, which '%s' is not", folder);
    if (!(l->folder = store_resolve(folder, err)))
        return false;
    char *path = text_format("%s/" CATALOG_FILE, l->folder);
    if (check_not_restoring(l, err) && lake_recall_buckets(l->folder, err) &&
        (mode == LAKE_EXISTING || folder_make_synced(l->folder, err)))
        l->catalog = catalog_open(path, mode == LAKE_CREATE, err);
    free(path);
    if (!l->catalog) {
        if (mode == LAKE_EXISTING && err->code == ERR_NOT_FOUND)
            fail(err, ERR_NOT_FOUND,
                 "there is no lake at %s: `weir load` or `weir serve` makes one, and --lake names "
                 "another",
                 folder);
        lake_close(l);
        return false;
    }
    return true;
}

bool lake_open(lake *l, const char *folder, lake_mode mode, error *err) {
    if (!lake_connect(l, folder, mode, err))
        return false;
    lake_recover(l);
    return true;
}

void lake_close(lake *l) {
    catalog_close(l->catalog);
    free(l->folder);
    *l = (lake){0};
}

char *lake_location(const lake *l, const table_def *table) {
    return lake_resolve(l, table->location);
}

/* Whether a stored location is relative to the lake. */
static bool location_is_in_lake(const char *location) {
    return *location != '/' && !is_bucket_url(location);
}

char *lake_resolve(const lake *l, const char *location) {
    return location_is_in_lake(location) ? text_format("%s/%s", l->folder, location)
                                         : text_copy(location);
}
