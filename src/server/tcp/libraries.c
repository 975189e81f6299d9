#include "server/tcp/libraries.h"

#include "base/library.h"

event_library libevent;
ssl_library libssl;

bool libevent_load(error *err) {
#define EVENT_SYMBOL(name) {"event_" #name, &libevent.name},
    static const library_symbol symbols[] = {EVENT_FUNCTIONS(EVENT_SYMBOL)};
    return library_load("libevent_core-2.1.so.7", "libevent", symbols, COUNT(symbols), err);
}

bool libssl_load(error *err) {
#define SSL_SYMBOL(name) {"SSL_" #name, &libssl.name},
    static const library_symbol symbols[] = {
        SSL_FUNCTIONS(SSL_SYMBOL){"TLS_server_method", &libssl.server_method}};
    return library_load("libssl.so.3", "TLS", symbols, COUNT(symbols), err);
}
