#include "job/load_objects.h"

#include "base/memory.h"

#define SOURCE_PREFIX "object:"

/* Some stores quote an ETag in one answer and not in another. */
static char *source_of(const input *object) {
    const char *etag = object->etag + (*object->etag == '"');
    return text_format(SOURCE_PREFIX "%.*s %s", (int)strcspn(etag, "\""), etag, object->path);
}

bool loaded_objects_read(loaded_objects *all, catalog *c, int64_t table_id, error *err) {
    source_position *positions;
    size_t count;
    bool ok = catalog_positions(c, table_id, SOURCE_PREFIX, &all->text, &positions, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        names_add(&all->sources, span_of(positions[i].source));
        names_add(&all->urls, span_of(positions[i].detail));
    }
    free(positions);
    return ok;
}

void loaded_objects_free(loaded_objects *all) {
    names_free(&all->sources);
    names_free(&all->urls);
    arena_free(&all->text);
}

object_history loaded_objects_find(const loaded_objects *all, const input *object) {
    char *source = source_of(object);
    bool is_loaded = names_find(&all->sources, span_of(source)) != NAME_MISSING;
    free(source);
    return is_loaded                                                       ? OBJECT_LOADED
           : names_find(&all->urls, span_of(object->path)) != NAME_MISSING ? OBJECT_CHANGED
                                                                           : OBJECT_NEW;
}

position_move loaded_objects_write(loaded_objects *all, const input *object) {
    char *source = source_of(object);
    position_move move = {.to = {arena_text(&all->text, span_of(source)), 1, object->path}};
    free(source);
    return move;
}
