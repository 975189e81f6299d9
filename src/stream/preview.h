/* preview.h: a snapshot that also holds what the table's streams have acknowledged and not yet
 * sealed, each record once, whatever is sealed meanwhile. It commits nothing, and needs no server.
 */
#pragma once

#include "base/stage.h"
#include "stream/seal.h"

/* As snapshot_open. The pending records are converted as a seal would convert them, into `files`,
 * which is opened only if there are any; close it after the snapshot. The snapshot's table has the
 * columns that they add or widen. */
MUST_USE bool preview_open(snapshot *s, stage *files, const seal_tools *tools,
                           const table_name *name, error *err);
