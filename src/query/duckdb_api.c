#include "query/duckdb_api.h"

#include "base/library.h"

duckdb_api duck;

bool duckdb_load(error *err) {
#define DUCK_SYMBOL(type, name, ...) {"duckdb_" #name, (void *)&duck.name},
    static const library_symbol symbols[] = {DUCK_FUNCTIONS(DUCK_SYMBOL)};
    return library_load("libduckdb.so", "DuckDB", symbols, COUNT(symbols), err);
}
