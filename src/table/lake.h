/* lake.h: the folder that holds the catalog, and by default the tables. docs/lake.md has its
 * layout. Any number of processes may share a lake; one thread uses a `lake` at a time. */
#pragma once

#include "catalog/tables.h"

#define CATALOG_FILE "catalog.sqlite"
#define RESTORING_FILE "restoring.sqlite" /* the catalog, until a restore has ended */
#define TABLES_FOLDER "tables"
#define BUCKETS_FOLDER "buckets" /* for local buckets, if they are wanted inside the lake */
#define JOBS_FOLDER "jobs"
#define OUTBOX_FOLDER "outbox"
#define REJECTS_FOLDER "rejects"
#define RESULTS_FOLDER "results"
#define SCRATCH_FOLDER "scratch"
#define STREAMS_FOLDER "streams"

/* In RESULTS_FOLDER an execution has a folder with these files. It is moved there from the folder
 * of unfinished ones when the execution has succeeded. */
#define UNFINISHED_FOLDER "unfinished"
#define ROWS_FILE "rows"
#define MANIFEST_FILE "manifest"

typedef struct {
    char *folder; /* absolute */
    catalog *catalog;
} lake;

typedef enum {
    LAKE_EXISTING, /* ERR_NOT_FOUND if there is none; nothing is made */
    LAKE_CREATE,
} lake_mode;

/* Also finishes what killed commands left undone, as far as it can: snapshots are right anyway. */
MUST_USE bool lake_open(lake *l, const char *folder, lake_mode mode, error *err);

/* The same, but it finishes nothing: for a process that delivers by itself. */
MUST_USE bool lake_connect(lake *l, const char *folder, lake_mode mode, error *err);

/* What lake_open does beyond lake_connect. */
void lake_recover(lake *l);

/* A zeroed lake is safe to close. Close its snapshots first. */
void lake_close(lake *l);

/* Where the table's files are, as store_open takes it. The caller frees it. */
char *lake_location(const lake *l, const table_def *table);

/* The same for any location, which may be relative to the lake. */
char *lake_resolve(const lake *l, const char *location);

/* Makes buckets mean subfolders of `folder`, or with NULL real buckets, for every command on this
 * lake from now on. A change is ERR_USAGE once a table has files in a bucket. */
MUST_USE bool lake_set_local_buckets(lake *l, const char *folder, error *err);

/* The same with this process's local buckets, if it has any. They may have come from weir.yaml,
 * which a later command may not be given. */
MUST_USE bool lake_remember_buckets(lake *l, error *err);

/* Has this process use the lake's local buckets, if any, as lake_open does. It need not exist. */
MUST_USE bool lake_recall_buckets(const char *lake_folder, error *err);
