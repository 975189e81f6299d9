#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static bool is_filled(const library_symbol *symbol) {
    void *address;
    memcpy((void *)&address, symbol->member, sizeof address);
    return address != NULL;
}

static bool fill(const char *file_name, const library_symbol *symbols, size_t count) {
    void *library = dlopen(file_name, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address)
            return false;
        memcpy(symbols[i].member, (const void *)&address, sizeof address);
    }
    return true;
}

bool library_load(const char *file_name, const char *purpose, const library_symbol *symbols,
                  size_t count, error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool ok = is_filled(&symbols[count - 1]) || fill(file_name, symbols, count) ||
              fail(err, ERR_IO, "cannot load %s: %s", purpose, dlerror());
    pthread_mutex_unlock(&lock);
    return ok;
}
