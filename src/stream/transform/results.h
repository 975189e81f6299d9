/* results.h: the frames of a second log. Each holds what became of some records of the upstream,
 * and the place there that they reach, so the two are stored together or not at all. */
#pragma once

#include "stream/log.h"
#include "stream/transform/contract.h"

/* In an upstream: before the frame at `position`, and then `part` of the records that it gives. */
typedef struct {
    uint64_t position;
    uint32_t part;
} upstream_place;

/* Appends one frame and waits for it. The log has a syncer without threads. */
MUST_USE bool results_append(stream_log *log, log_syncer *syncer, const transform_record *records,
                             size_t count, upstream_place reached, error *err);

/* If the chunk was read from a second log, makes its records what the engine takes: without the
 * dropped ones, with their first arrivals and places, and with faults that `memory` holds. */
void results_unpack(log_chunk *chunk, arena *memory);

typedef struct {
    upstream_place reached; /* by the last frame; it is left alone if there is none */
    uint64_t dropped;
    /* A seal may end only where no frame of the upstream is half done. The last such position, and
     * how far in the upstream it reaches. */
    uint64_t whole_end, whole_reached;
} results_summary;

/* Reads the frames from `from`, and stops at the first whole end from `enough` on. */
MUST_USE bool results_summarize(const log_view *log, uint64_t from, uint64_t enough,
                                results_summary *out, error *err);
