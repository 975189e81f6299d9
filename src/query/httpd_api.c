#include "query/httpd_api.h"

#include "base/library.h"

httpd_api httpd;

bool httpd_load(error *err) {
#define HTTPD_SYMBOL(name) {"MHD_" #name, &httpd.name},
    static const library_symbol symbols[] = {HTTPD_FUNCTIONS(HTTPD_SYMBOL)};
    return library_load("libmicrohttpd.so.12", "the HTTP server", symbols, COUNT(symbols), err);
}
