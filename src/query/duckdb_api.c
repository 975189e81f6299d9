#include "query/duckdb_api.h"

#include <pthread.h>

#include "base/library.h"

duckdb_api duck;

static bool is_loaded;
static error load_error;

static void load(void) {
    static const library_symbol symbols[] = {
#define DUCK_SYMBOL(type, name, ...) {"duckdb_" #name, (void *)&duck.name},
        DUCK_FUNCTIONS(DUCK_SYMBOL)
#undef DUCK_SYMBOL
    };
    is_loaded = library_load("libduckdb.so", "DuckDB", symbols, COUNT(symbols), &load_error);
}

bool duckdb_load(error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded || fail(err, load_error.code, "%s", load_error.text);
}
