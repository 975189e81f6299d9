#include "catalog/sqlite_api.h"

#include "base/library.h"

sqlite_api sqlite;

bool sqlite_load(error *err) {
#define SQLITE_SYMBOL(name) {"sqlite3_" #name, &sqlite.name},
    static const library_symbol symbols[] = {SQLITE_FUNCTIONS(SQLITE_SYMBOL)};
    return library_load("libsqlite3.so.0", "SQLite", symbols, COUNT(symbols), err);
}
