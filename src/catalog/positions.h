/* positions.h: how far each of a table's sources has been read. A position is committed with the
 * files made from what lies before it, which is why a record lands once. */
#pragma once

#include "base/arena.h"
#include "catalog/catalog.h"

typedef struct {
    const char *source; /* `KIND:NAME`, unique in the table */
    uint64_t reached;
    const char *detail; /* whatever else that kind of source has to remember */
} source_position;

/* Those whose source starts with `prefix`. The caller frees the array; strings are in `text`. */
MUST_USE bool catalog_positions(catalog *c, int64_t table_id, const char *prefix, arena *text,
                                source_position **positions, size_t *count, error *err);

typedef struct {
    uint64_t from; /* 0 for a new source */
    source_position to;
} position_move;

/* In a write transaction. ERR_CONFLICT unless the source is still at `from`. */
MUST_USE bool catalog_move_position(catalog *c, int64_t table_id, const position_move *move,
                                    error *err);
