#include "table/objects.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/names.h"
#include "catalog/objects.h"
#include "store/store.h"
#include "table/locks.h"
#include "table/outbox.h"

static bool put(const lake *l, const object_row *objects, size_t count, error *err) {
    store_upload *uploads = NEW_ARRAY(store_upload, count);
    for (size_t i = 0; i < count; i++)
        uploads[i] =
            (store_upload){outbox_path(l, objects[i].run, objects[i].staged_name), objects[i].key};
    char *location = lake_resolve(l, objects[0].location);
    store *s = store_open(location);
    bool ok = s->put(s, uploads, count, err);
    s->close(s);
    free(location);
    for (size_t i = 0; i < count; i++)
        free((char *)uploads[i].path);
    free(uploads);
    return ok;
}

static bool forget(lake *l, const object_row *objects, size_t count, error *err) {
    bool ok = catalog_begin_write(l->catalog, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = catalog_forget_object(l->catalog, &objects[i], err);
    ok = catalog_end(l->catalog, ok, err);
    for (size_t i = 0; ok && i < count; i++)
        if (i == 0 || strcmp(objects[i].run, objects[i - 1].run) != 0)
            outbox_release(l, objects[i].run);
    return ok;
}

static int by_location(const void *a, const void *b) {
    const object_row *left = a, *right = b;
    int order = strcmp(left->location, right->location);
    return order ? order : left->id < right->id ? -1 : 1;
}

/* A location that fails is passed over from then on, so that it holds back no other. */
static void deliver_some(lake *l, object_row *objects, size_t count, name_table *failed,
                         error *err) {
    qsort(objects, count, sizeof *objects, by_location);
    for (size_t start = 0, end = 0; start < count; start = end) {
        const char *location = objects[start].location;
        while (end < count && strcmp(objects[end].location, location) == 0)
            end++;
        if (names_find(failed, span_of(location)) == NAME_MISSING &&
            !(put(l, objects + start, end - start, err) &&
              forget(l, objects + start, end - start, err)))
            names_add(failed, span_of(location));
    }
}

bool objects_deliver(lake *l, int64_t stream_id, error *err) {
    char *name = text_format("stream %" PRId64, stream_id);
    file turn = {0};
    name_table failed = {0};
    bool ok = lock_take(l, LOCK_DELIVERING, name, true, &turn, err);
    int64_t after = 0;
    for (size_t count = OBJECTS_AT_ONCE; ok && count == OBJECTS_AT_ONCE;) {
        arena text = {0};
        object_row *objects;
        ok = catalog_objects(l->catalog, stream_id, after, &text, &objects, &count, err);
        if (ok && count) {
            after = objects[count - 1].id;
            deliver_some(l, objects, count, &failed, err);
        }
        free(objects);
        arena_free(&text);
    }
    ok = ok && !failed.count;
    names_free(&failed);
    file_close(&turn);
    free(name);
    return ok;
}
