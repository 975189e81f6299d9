#include "catalog/positions.h"

#include "base/memory.h"
#include "catalog/sql.h"

bool catalog_positions(catalog *c, int64_t table_id, const char *prefix, arena *text,
                       source_position **positions, size_t *count, error *err) {
    *positions = NULL;
    *count = 0;
    sql_rows rows = sql_query(c,
                              "SELECT source, reached, detail FROM positions"
                              " WHERE table_id = $1 AND substr(source, 1, length($2)) = $2",
                              WITH(NUMBER(table_id), TEXT(prefix)));
    while (sql_next(&rows))
        *PUSH(*positions, *count) = (source_position){
            .source = arena_text(text, span_of(sql_text(&rows, 0))),
            .reached = (uint64_t)sql_number(&rows, 1),
            .detail = arena_text(text, span_of(sql_text(&rows, 2))),
        };
    return sql_end(&rows, err);
}

bool catalog_move_position(catalog *c, int64_t table_id, const position_move *move, error *err) {
    const source_position *to = &move->to;
    int64_t reached;
    if (!sql_get_number(c, "SELECT reached FROM positions WHERE table_id = $1 AND source = $2",
                        WITH(NUMBER(table_id), TEXT(to->source)), &reached, err))
        return false;
    if ((uint64_t)reached != move->from)
        return fail(err, ERR_CONFLICT, "another command has read the same input meanwhile");
    return sql_run(c,
                   "INSERT INTO positions VALUES ($1, $2, $3, $4) ON CONFLICT (table_id, source)"
                   " DO UPDATE SET reached = $3, detail = $4",
                   WITH(NUMBER(table_id), TEXT(to->source), NUMBER(to->reached), TEXT(to->detail)),
                   err);
}
