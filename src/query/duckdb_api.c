#include "query/duckdb_api.h"

#include <dlfcn.h>
#include <pthread.h>

duckdb_api duck;

static error load_error;

static void load(void) {
    static const struct {
        const char *name;
        void *member;
    } symbols[] = {
#define DUCK_SYMBOL(type, name, ...) {"duckdb_" #name, (void *)&duck.name},
        DUCK_FUNCTIONS(DUCK_SYMBOL)
#undef DUCK_SYMBOL
    };
    /* The executable's rpath says where the library is. */
    void *library = dlopen("libduckdb.so", RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT(symbols); i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address) {
            fail(&load_error, ERR_IO, "cannot load DuckDB: %s", dlerror());
            return;
        }
        memcpy(symbols[i].member, (const void *)&address, sizeof address);
    }
}

bool duckdb_load(error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_error.code == ERR_NONE || fail(err, load_error.code, "%s", load_error.text);
}
