/* worker.h: a thread for work that may block. It does one piece at a time, in order. */
#pragma once

#include "server/server.h"

typedef struct worker worker;

/* Its work is given `s` and `l`. */
MUST_USE worker *worker_start(server *s, lake *l, error *err);
void worker_add(worker *w, http_request *r, deferred_work work, void *context);

/* Waits for the work that it has. Takes NULL. */
void worker_close(worker *w);
