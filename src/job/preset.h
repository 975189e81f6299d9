/* preset.h: options under one name. A preset is YAML, with the keys of a table in weir.yaml: one of
 * the files in job/presets, which are compiled in, or a user's. */
#pragma once

#include "job/conversion_options.h"

typedef struct {
    const char *name; /* NULL ends the list */
    const char *text; /* its first line is a comment that sums it up */
} preset;

extern const preset builtin_presets[];

/* By its name, in any case; or NULL. */
const preset *preset_find(const char *name);

/* ERR_USAGE, with the name that was probably meant. Returns false. */
bool preset_refuse_name(const char *name, error *err);

/* `given` on top of the options of its preset, if it has one; `out` has none. `out` borrows from
 * `given` and `memory`, its lists too. Errors are ERR_USAGE. */
MUST_USE bool preset_expand(const conversion_settings *given, arena *memory,
                            conversion_settings *out, error *err);
