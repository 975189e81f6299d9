/* jobs.h: retention and compaction as kinds of job. A table's `retain` and `compact` in weir.yaml
 * each stand for a job, named as in `retain.clicks`. */
#pragma once

#include "job/timetable/job.h"
#include "job/upkeep/retain.h"

#define UPKEEP_KEYS "retain", "compact"

/* What both kinds' settings start with. */
typedef struct {
    table_name table;
    bool is_of_table; /* the table's declaration gave it, so the table may not exist yet */
    const char *schedule;
    uint64_t default_period; /* seconds between runs, without a schedule; 0 if it is turned off */
} upkeep_settings;

/* Reads the keys that both kinds have, and `own`. */
MUST_USE bool upkeep_read_map(config_reader *r, const yaml_node *map, map_form own,
                              upkeep_settings *settings);

/* Opens the lake. `*exists` is false if there is nothing to keep up yet. */
MUST_USE bool upkeep_open(const job_call *call, lake *l, bool *exists, error *err);

/* Files that a running query holds up are only a note. */
MUST_USE bool upkeep_check_delivery(const error *undelivered, job_outcome *out, error *err);

/* NULL if the job is of neither kind. */
const upkeep_settings *upkeep_of(const config_job *job);

/* Adds the job, if any, that a key of a table's entry stands for. */
MUST_USE bool upkeep_read_key(config_reader *r, const yaml_node *item, const table_name *table,
                              config *c);

/* Whether the file's upkeep suits a table as it is, or as it will be made. */
MUST_USE bool upkeep_check_table(const config *c, const table_def *t, error *err);

/* The file's rule for a table, or NULL. It has no zone. */
const retention *config_find_retention(const config *c, const table_name *table);

/* Each kind's own part of those. */
const retention *retention_of(const config_job *job);
MUST_USE bool compact_job_check(const config_job *job, const table_def *t, error *err);
