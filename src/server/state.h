/* state.h: the server's insides, and weir's own HTTP API, which docs/server.md describes. */
#pragma once

#include <pthread.h>

#include "job/config.h"
#include "server/listener.h"
#include "server/route.h"
#include "server/run.h"
#include "server/tcp_listeners.h"
#include "server/worker.h"

struct server {
    const server_options *flags;
    lake lake; /* once the server runs, only LANE_DEFINITIONS uses its catalog */
    lake console_lake, console_work_lake;
    hub *hub;
    access_key admin_key;
    struct sessions *sessions;

    /* Only LANE_DEFINITIONS replaces the config, so it needs no lock to read. */
    pthread_mutex_t config_lock;
    config config;

    worker *lanes[LANE_COUNT];
    struct sql_queue *queries;
    struct athena *athena;
    struct scheduler *scheduler;
    body_pool *bodies;
    buf tls_cert, tls_key;
    listener *network, *local;
    tcp_listeners producers;
    listener_counts network_counts, local_counts;
};

/* What follows `Authorization: Bearer`, or "". */
const char *bearer_token(const http_request *r);

/* Whether that is a key's ID:SECRET. */
MUST_USE bool bearer_key(server *s, const http_request *r, access_key *out);

/* What the request's bearer key or session may do: 0 if it has none, or a wrong one. */
unsigned bearer_permissions(server *s, const http_request *r);

/* The listener's hooks. */
void routes_admit(void *context, http_request *r);
void routes_refuse(http_request *r, unsigned status, const char *reason);
void routes_handle(void *context, http_request *r);

/* The stream that the path of an admitted request names, or "". */
typedef struct {
    char text[MAX_STREAM_NAME_BYTES + 2];
} stream_name;
stream_name route_stream(const http_request *r);

void ingest_admit(http_request *r);
void ingest_handle(server *s, http_request *r);

void sql_handle(server *s, http_request *r);

/* For LANE_REPORTS. */
void report_health(server *s, lake *l, http_request *r, void *context);
void report_metrics(server *s, lake *l, http_request *r, void *context);
