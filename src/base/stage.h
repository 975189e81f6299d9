/* stage.h: a hidden folder for unfinished work. Its owner holds a lock on it, by which later runs
 * tell the leftovers of a killed process from the work of a live one. */
#pragma once

#include "base/file.h"

/* A zeroed stage is safe to close. */
typedef struct {
    file folder; /* open for its lock; `folder.path` is where it is */
} stage;

/* Removes the abandoned stages in `parent`, and makes a new one there. */
MUST_USE bool stage_open(stage *s, const char *parent, error *err);

/* Removes it with all it holds. */
void stage_close(stage *s);

bool is_stage_name(const char *name);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);
