/* run.h: the server's life, from its start to the signal that stops it. */
#pragma once

#include "base/error.h"

#define DEFAULT_LISTEN "127.0.0.1:4570"

/* As the user gave them. For NULL and zero, the config file decides, and then the default. */
typedef struct {
    const char *lake, *config;
    const char *listen, *tls_cert, *tls_key, *local_buckets;
    uint64_t threads, memory;
} server_options;

/* Takes over SIGHUP, SIGINT and SIGTERM, so call it before any thread starts. It fails only in
 * starting. If stopping takes too long it ends the process, with status 0. */
MUST_USE bool server_run(const server_options *flags, error *err);
