/* clock.h: the time now. */
#pragma once

#include "base/os.h"

static inline int64_t clock_micros(clockid_t clock) {
    struct timespec now;
    os.clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Microseconds since 1970, UTC. */
static inline int64_t clock_now(void) {
    return clock_micros(CLOCK_REALTIME);
}

/* Seconds on a clock that never jumps, for durations. */
static inline double clock_seconds(void) {
    return (double)clock_micros(CLOCK_MONOTONIC) / 1e6;
}
