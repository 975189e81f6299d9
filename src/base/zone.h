/* zone.h: IANA time zones. A zone is read-only once open, so threads may share it. NULL is UTC. */
#pragma once

#include "base/error.h"

typedef struct zone zone;

/* Sets `*out`, to NULL for "UTC". An unknown name is ERR_USAGE. */
MUST_USE bool zone_open(const char *name, zone **out, error *err);
void zone_free(zone *z);

/* Sets TZDIR to where weir finds zones, for liborc to find them too. Call it before any thread. */
void zone_export_folder(void);

/* What the zone's clocks show at an instant. Both are microseconds since 1970. */
int64_t zone_to_local(const zone *z, int64_t utc);

/* The instant at which the clocks show `local`. A time that comes twice is the first one, and a
 * time that is skipped uses the offset from before the change. */
int64_t zone_to_utc(const zone *z, int64_t local);
