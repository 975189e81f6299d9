#include "catalog/objects.h"

#include "base/memory.h"
#include "catalog/sql.h"

bool catalog_streams_with_objects(catalog *c, int64_t **ids, size_t *count, error *err) {
    return sql_get_numbers(c, "SELECT DISTINCT stream_id FROM objects", ids, count, err);
}

bool catalog_objects(catalog *c, int64_t stream_id, int64_t after, arena *text,
                     object_row **objects, size_t *count, error *err) {
    *objects = NULL;
    *count = 0;
    sql_rows rows = sql_query(c,
                              "SELECT id, run, staged_name, location, object_key FROM objects"
                              " WHERE stream_id = $1 AND id > $2 ORDER BY id LIMIT $3",
                              WITH(NUMBER(stream_id), NUMBER(after), NUMBER(OBJECTS_AT_ONCE)));
    while (sql_next(&rows))
        *PUSH(*objects, *count) = (object_row){
            .id = sql_number(&rows, 0),
            .run = arena_text(text, span_of(sql_text(&rows, 1))),
            .staged_name = arena_text(text, span_of(sql_text(&rows, 2))),
            .location = arena_text(text, span_of(sql_text(&rows, 3))),
            .key = arena_text(text, span_of(sql_text(&rows, 4))),
        };
    return sql_end(&rows, err);
}

bool catalog_count_objects(catalog *c, int64_t stream_id, uint64_t *out, error *err) {
    int64_t count;
    bool ok = sql_get_number(c, "SELECT count(*) FROM objects WHERE stream_id = $1",
                             WITH(NUMBER(stream_id)), &count, err);
    *out = (uint64_t)count;
    return ok;
}

bool catalog_add_object(catalog *c, int64_t stream_id, const object_row *o, error *err) {
    return sql_run(c,
                   "INSERT INTO objects VALUES (coalesce((SELECT max(id) FROM objects), 0) + 1,"
                   " $1, $2, $3, $4, $5)",
                   WITH(NUMBER(stream_id), TEXT(o->run), TEXT(o->staged_name), TEXT(o->location),
                        TEXT(o->key)),
                   err);
}

/* An id alone may have been given to another object since. */
bool catalog_forget_object(catalog *c, const object_row *o, error *err) {
    return sql_run(c, "DELETE FROM objects WHERE id = $1 AND run = $2",
                   WITH(NUMBER(o->id), TEXT(o->run)), err);
}
