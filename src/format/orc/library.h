/* library.h: loads the shim, and liborc with it, the first time that ORC is written. */
#pragma once

#include "format/orc/shim.h"

/* An encoder cannot fail, so it ends the process if this does. Call it first to have an error. */
MUST_USE bool orc_load(error *err);

/* Set once orc_load has succeeded. */
extern const orc_calls *liborc;
