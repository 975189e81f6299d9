#include "job/discover.h"

#include "base/memory.h"
#include "catalog/receipts.h"
#include "job/crawl/found_files.h"
#include "job/crawl/register.h"

bool discover_partitions(const definer *d, const table_name *name, buf *added, error *err) {
    catalog *c = d->lake->catalog;
    table_def t = {0};
    found_files found = {0};
    bool ok = catalog_get_table(c, name, &t, err);
    /* One of weir's own tables registers each partition in the commit that fills it. */
    if (ok && t.glue && t.partition_keys.child_count) {
        char *location = lake_location(d->lake, &t);
        int64_t id = t.id;
        table_def_free(&t);
        ok = found_files_list(location, &found, err) && catalog_begin_write(c, err);
        ok = ok &&
             catalog_end(c,
                         catalog_get_table(c, name, &t, err) &&
                             (t.id == id ||
                              fail(err, ERR_CONFLICT, "%s was replaced meanwhile", name->text)) &&
                             register_partitions(d, &t, location, &found, BARE_NEVER, added, err) &&
                             catalog_add_receipt(c, err),
                         err);
        free(location);
    }
    inputs_free(&found.inputs);
    table_def_free(&t);
    return ok;
}
