#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *file_name, const char *purpose, const library_symbol *symbols,
                  size_t count, error *err) {
    void *library = dlopen(file_name, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address)
            return fail(err, ERR_IO, "cannot load %s: %s", purpose, dlerror());
        memcpy(symbols[i].member, (const void *)&address, sizeof address);
    }
    return true;
}
