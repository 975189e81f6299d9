#include "job/crawl/register.h"

#include "base/threads.h"

bool register_partitions(const definer *d, const table_def *t, const char *location,
                         const found_files *found, bare_folders bare, buf *added, error *err) {
    span last = {0};
    bool ok = true;
    for (size_t i = 0; ok && t->partition_keys.child_count && i < found->inputs.count; i++) {
        const char *key = found_key(found, i);
        if (last.len && span_starts_with(span_of(key), last))
            continue;
        json_t *partition = partition_of_key(location, key, &t->partition_keys, bare, &last);
        if (partition && (ok = interrupt_check(err) && define_partition(d, t, partition, err)))
            buf_printf(added, "%.*s\n", (int)last.len - 1, (const char *)last.ptr);
        ok = ok || err->code == ERR_EXISTS;
        json_decref(partition);
    }
    return ok;
}
