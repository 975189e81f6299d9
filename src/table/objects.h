/* objects.h: delivers the committed files of a stream that belong to no table, and forgets them.
 * Every step can be repeated, and any process may finish what another began. */
#pragma once

#include "table/lake.h"

/* Waits for any other process that is delivering them. */
MUST_USE bool objects_deliver(lake *l, int64_t stream_id, error *err);
