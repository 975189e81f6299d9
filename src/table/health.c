#include "table/health.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/units.h"
#include "table/deliver.h"
#include "table/snapshot.h"

static bool find_damage(lake *l, const table_name *name, error *problem, error *err) {
    snapshot s;
    snapshot_file_list files = {0};
    bool ok = snapshot_open(&s, l, name, err) && snapshot_all_files(&s, &files, err);
    size_t count = 0;
    const char *first = NULL;
    for (size_t i = 0; i < files.count; i++) {
        struct stat status;
        const snapshot_file *f = &files.items[i];
        if ((stat(f->path, &status) != 0 || (uint64_t)status.st_size != f->bytes) && !count++)
            first = f->path;
    }
    if (count)
        fail(problem, ERR_CORRUPT, "%s file%s missing or changed, such as %s",
             count_text(count).text, count == 1 ? " is" : "s are", first);
    free(files.items);
    snapshot_close(&s);
    return ok;
}

bool table_examine(lake *l, const table_name *name, bool check_files, table_health *out,
                   error *err) {
    *out = (table_health){0};
    table_def t;
    if (!catalog_get_table(l->catalog, name, &t, err))
        return false;
    error obstacle;
    out->location = lake_location(l, &t);
    bool ok = catalog_totals(l->catalog, t.id, &out->totals, err);
    if (ok && out->totals.undelivered_files) {
        if (!table_deliver(l, &t, &obstacle) && obstacle.code != ERR_CONFLICT)
            fail(&out->problem, obstacle.code, "its files cannot be delivered: %s", obstacle.text);
        ok = catalog_totals(l->catalog, t.id, &out->totals, err);
    }
    table_def_free(&t);
    return ok && (!check_files || out->problem.code || find_damage(l, name, &out->problem, err));
}
