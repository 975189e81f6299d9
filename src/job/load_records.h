/* load_records.h: what a table remembers of the files loaded into it, kept as source positions,
 * and the ways to find the record that a file may be the continuation of. */
#pragma once

#include "base/names.h"
#include "catalog/positions.h"
#include "job/load_fingerprint.h"

/* It outlasts renaming. The birth time, where there is one, tells a reused inode apart. */
typedef struct {
    uint64_t device, inode, birth;
} file_identity;

typedef struct {
    file_identity identity;
    uint64_t size;
    /* Changes whenever the bytes do. It is 0 for a file that was written so lately that another
     * write could get the same times. */
    uint64_t stamp;
} file_state;

MUST_USE bool file_state_read(const char *path, file_state *out, error *err);

static inline span identity_key(const file_identity *identity) {
    return (span){(const uint8_t *)identity, sizeof *identity};
}

static inline bool same_identity(file_identity a, file_identity b) {
    return a.device == b.device && a.inode == b.inode && a.birth == b.birth;
}

typedef struct {
    const char *source; /* its name among the table's positions */
    uint64_t sequence;  /* higher for one that was written later */
    const char *path;   /* absolute, with links resolved */
    file_state state;
    uint64_t end; /* the bytes that are loaded */
    fingerprint print;
    bool is_claimed; /* by a file of this load */
} load_record;

/* Leads from a key to the records that have it. */
typedef struct {
    name_table keys;
    struct record_list *lists;
} record_index;

/* A zeroed one is empty. */
typedef struct {
    load_record *items; /* oldest first */
    size_t count;
    uint64_t last_sequence;
    record_index by_identity, by_name;
    arena text;
} load_records;

MUST_USE bool load_records_read(load_records *all, catalog *c, int64_t table_id, error *err);
void load_records_free(load_records *all);

/* The newest record of this very file, or NULL. */
load_record *load_records_of(const load_records *all, file_identity identity);

/* The newest record with this path, and all with a path that log rotation turns into this one:
 * newest first. The caller frees the array. */
load_record **load_records_named(const load_records *all, const char *path, size_t *count);

/* The move that stores `now` in place of `before`, or as a new record if that is NULL. */
position_move load_records_write(load_records *all, const load_record *before, load_record now);
