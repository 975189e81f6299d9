/* discover.h: finds partitions from the names of folders. */
#pragma once

#include "base/buf.h"
#include "job/define.h"

/* MSCK REPAIR TABLE: registers each `key=value/` folder under the table that has files and is not a
 * partition yet, and appends the Hive path of each as a line. It removes none. It lists first, and
 * then has a write transaction of its own. */
MUST_USE bool discover_partitions(const definer *d, const table_name *name, buf *added, error *err);
