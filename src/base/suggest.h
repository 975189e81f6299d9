/* suggest.h: finds the name that a mistyped word was probably meant to be. */
#pragma once

#include "base/compiler.h"

/* Set `typed` and zero the rest, then offer every valid name. */
typedef struct {
    const char *typed;
    const char *best; /* borrowed; NULL while nothing is close */
    size_t distance;
} suggestion;

void suggest_offer(suggestion *s, const char *name);
