/* tcp_listeners.h: the listeners that weir.yaml turns on, as the server starts and stops them. */
#pragma once

#include "job/config.h"
#include "server/tcp/listener.h"

/* A zeroed one has none. */
typedef struct {
    tcp_listener *each[PROTOCOL_COUNT]; /* NULL if it is off */
} tcp_listeners;

bool tcp_listeners_are_wanted(const config *c);

/* Those that are on divide these among them. */
typedef struct {
    size_t threads; /* but each has this many */
    size_t connection_memory, buffer_memory, descriptors;
} tcp_resources;

/* After a failure, those that did start are still to be closed. */
MUST_USE bool tcp_listeners_start(tcp_listeners *ls, server *s, const config *c,
                                  const tcp_resources *all, error *err);

/* Logs where they listen, and their limits. */
void tcp_listeners_announce(const tcp_listeners *ls);

/* False if an address or a file of TLS has changed, which takes a restart. */
bool tcp_listeners_reload(tcp_listeners *ls, const config *old, const config *fresh);

void tcp_listeners_stop(tcp_listeners *ls);
void tcp_listeners_close(tcp_listeners *ls);

/* Logs each rule whose stream is not there. An API may yet make it. */
void tcp_warn_of_missing_targets(hub *h, const config *c);
