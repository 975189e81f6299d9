/* crawler_runs.h: the runs of Glue's crawlers, and their schedules. A run is a job of the SQL
 * queue, so it has a child process and its limits. */
#pragma once

#include <jansson.h>

#include "server/server.h"

/* Stored with a crawler whose schedule is on, and not shown: its first instant without a run. */
#define NEXT_RUN "NextRun"

/* NEVER if the schedule is off. */
int64_t crawler_next_run(const json_t *crawler);
void crawler_plan_next_run(json_t *crawler, int64_t after);

/* It fails if the queue is full. */
MUST_USE bool crawler_begin_run(server *s, const lake *l, const char *name, error *err);

/* The number of the crawler's job, or 0. */
uint64_t crawler_running_job(const char *name);

/* The same for a job that a user is about to cancel, so that its instants are not run again. */
uint64_t crawler_note_stop(const char *name);

/* For the scheduler's alarm: starts the crawlers that are due, and sets it for the next. */
void crawlers_start_due(server *s, lake *l, http_request *r, void *context);
