/* log_keys.h: the idempotency keys that a log remembers, oldest first. Those of frames that have
 * been released are kept in a file. One thread uses a table, or a file, at a time. */
#pragma once

#include <stdatomic.h>

#include "stream/log_segment.h"

#define KEY_LIFETIME_MICROS (24LL * 3600 * 1000000)
enum {
    MAX_KEYS_OF_A_LOG = 1 << 19,
    MAX_KEYS_OF_ALL_LOGS = 1 << 20,
    MIN_KEYS_OF_A_LOG = 1 << 10, /* whatever the other logs hold */
};

typedef struct {
    uint64_t hash[2];
    uint64_t position;
    int64_t arrival;
    uint32_t body_crc;
    uint32_t link; /* in a table, how far back its bucket goes on; in the file, a checksum */
} log_key;

/* Of a frame that has one. */
log_key key_of(const frame_header *f);

/* Zeroed but for `shared_capacity`, it is empty. */
typedef struct {
    log_key *ring;     /* key number n is at n % capacity */
    uint64_t *buckets; /* the number of the newest key in each, plus one */
    size_t capacity;
    uint64_t first, next;
    atomic_size_t *shared_capacity; /* of all tables */
} key_table;

const log_key *keys_find(const key_table *t, const log_key *key);

/* Where there is no more room, the oldest key is forgotten. */
void keys_add(key_table *t, log_key key);
void keys_expire(key_table *t, int64_t now);

/* Forgets the keys of frames that were never stored. */
void keys_drop_from(key_table *t, uint64_t position);
void keys_free(key_table *t);

typedef struct {
    size_t count;      /* of keys in it, forgotten ones too */
    uint64_t saved_to; /* it has the keys of frames before this position */
} key_file;

/* Adds the saved keys of frames before `to`, where the log's segments start. */
MUST_USE bool key_file_load(key_file *kf, const char *folder, uint64_t to, key_table *t,
                            error *err);

/* What the file must be given, copied out so that the table is free while it is written. */
typedef struct {
    buf keys;
    uint64_t to;
    bool replaces;
} key_update;

key_update key_file_plan(const key_file *kf, const key_table *t, uint64_t to);

/* Makes the update durable, and frees it. */
MUST_USE bool key_file_save(key_file *kf, const char *folder, key_update *update, error *err);
