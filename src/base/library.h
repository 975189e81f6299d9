/* library.h: shared libraries that are loaded only when needed, so that weir starts quickly. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;
    void *member; /* a pointer that is NULL at first, and gets the symbol's address */
} library_symbol;

/* The executable's rpath says where the file is. `purpose` is what the error calls it. Any
 * thread may call this, and once it has succeeded it only returns. */
MUST_USE bool library_load(const char *file_name, const char *purpose,
                           const library_symbol *symbols, size_t count, error *err);
