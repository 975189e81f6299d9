#include "stream/log_keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

/* The version is in the name, so that the file can be all keys. */
#define KEY_FILE_NAME "keys.1"
enum { FIRST_CAPACITY = 16 };

_Static_assert(sizeof(log_key) == 40, "the stored format");

log_key key_of(const frame_header *f) {
    XXH128_hash_t hash = XXH3_128bits(frame_key(f).ptr, f->key_len);
    return (log_key){{hash.low64, hash.high64}, f->position, f->arrival, f->body_crc};
}

static log_key *key_at(const key_table *t, uint64_t number) {
    return &t->ring[number & (t->capacity - 1)];
}

static uint64_t *bucket_of(const key_table *t, const log_key *key) {
    return &t->buckets[key->hash[0] & (t->capacity - 1)];
}

const log_key *keys_find(const key_table *t, const log_key *key) {
    for (uint64_t after = t->capacity ? *bucket_of(t, key) : 0; after > t->first;) {
        const log_key *k = key_at(t, after - 1);
        if (k->hash[0] == key->hash[0] && k->hash[1] == key->hash[1])
            return k;
        after -= k->link;
    }
    return NULL;
}

static void insert(key_table *t, log_key key) {
    uint64_t *bucket = bucket_of(t, &key);
    key.link = (uint32_t)(t->next + 1 - MAX(*bucket, t->first));
    *key_at(t, t->next) = key;
    *bucket = ++t->next;
}

static void resize(key_table *t, size_t capacity) {
    key_table old = *t;
    *t = (key_table){NEW_ARRAY(log_key, capacity), NEW_ARRAY(uint64_t, capacity), capacity,
                     .shared_capacity = old.shared_capacity};
    *t->shared_capacity += capacity;
    for (uint64_t i = old.first; i < old.next; i++)
        insert(t, *key_at(&old, i));
    keys_free(&old);
}

void keys_add(key_table *t, log_key key) {
    if (t->next - t->first == t->capacity) {
        bool can_grow = t->capacity < MIN_KEYS_OF_A_LOG ||
                        (t->capacity < MAX_KEYS_OF_A_LOG &&
                         *t->shared_capacity + t->capacity <= MAX_KEYS_OF_ALL_LOGS);
        if (can_grow)
            resize(t, MAX(2 * t->capacity, FIRST_CAPACITY));
        else
            t->first++;
    }
    insert(t, key);
}

void keys_expire(key_table *t, int64_t now) {
    while (t->first < t->next && key_at(t, t->first)->arrival < now - KEY_LIFETIME_MICROS)
        t->first++;
    size_t capacity = t->capacity;
    while (capacity > FIRST_CAPACITY && t->next - t->first < capacity / 4)
        capacity /= 2;
    if (capacity < t->capacity)
        resize(t, capacity);
}

void keys_drop_from(key_table *t, uint64_t position) {
    for (; t->first < t->next && key_at(t, t->next - 1)->position >= position; t->next--) {
        const log_key *k = key_at(t, t->next - 1);
        *bucket_of(t, k) = t->next - k->link;
    }
}

void keys_free(key_table *t) {
    *t->shared_capacity -= t->capacity;
    free(t->ring);
    free(t->buckets);
    *t = (key_table){.shared_capacity = t->shared_capacity};
}

static uint32_t key_crc(const log_key *key) {
    return log_checksum(0, key, offsetof(log_key, link));
}

/* A key that fails its checksum is passed over: it is from a save that a crash cut short, and then
 * its segment is still there. */
static bool load(key_file *kf, const file *f, key_table *t, error *err) {
    log_key keys[512];
    for (size_t start = 0, count = 1, got; count; start += count) {
        if (!file_read_some(f, keys, sizeof keys, start * sizeof *keys, &got, err))
            return false;
        count = got / sizeof *keys;
        for (size_t i = 0; i < count; i++) {
            if (keys[i].link == key_crc(&keys[i]) && keys[i].position < kf->saved_to) {
                keys_expire(t, keys[i].arrival);
                keys_add(t, keys[i]);
                kf->count = start + i + 1;
            }
        }
    }
    return true;
}

bool key_file_load(key_file *kf, const char *folder, uint64_t to, key_table *t, error *err) {
    *kf = (key_file){.saved_to = to};
    char *path = text_format("%s/" KEY_FILE_NAME, folder);
    file f = {0};
    error why;
    bool ok =
        file_open(&f, path, O_RDONLY, &why) ? load(kf, &f, t, &why) : why.code == ERR_NOT_FOUND;
    if (!ok)
        *err = why;
    file_close(&f);
    free(path);
    return ok;
}

key_update key_file_plan(const key_file *kf, const key_table *t, uint64_t to) {
    key_update update = {.to = to, .replaces = kf->count > 2 * (t->next - t->first)};
    uint64_t from = update.replaces ? 0 : kf->saved_to, i = t->next;
    while (i > t->first && key_at(t, i - 1)->position >= from)
        i--;
    for (; i < t->next && key_at(t, i)->position < to; i++)
        buf_add(&update.keys, key_at(t, i), sizeof(log_key));
    return update;
}

static bool write_keys(const char *path, size_t kept, buf *keys, error *err) {
    for (size_t at = 0; at < keys->len; at += sizeof(log_key)) {
        log_key *key = (log_key *)(keys->ptr + at);
        key->link = key_crc(key);
    }
    file f = {0};
    bool ok = file_open(&f, path, O_WRONLY | O_CREAT, err) &&
              file_write(&f, buf_span(keys), kept * sizeof(log_key), err) &&
              file_truncate(&f, kept * sizeof(log_key) + keys->len, err) && file_sync_data(&f, err);
    file_close(&f);
    return ok;
}

bool key_file_save(key_file *kf, const char *folder, key_update *update, error *err) {
    char *path = text_format("%s/" KEY_FILE_NAME, folder), *draft = text_format("%s.new", path);
    size_t count = update->keys.len / sizeof(log_key);
    bool ok = true;
    if (update->replaces) {
        ok = write_keys(draft, 0, &update->keys, err) && path_rename(draft, path, 0, err) &&
             path_sync(folder, err);
        /* After a failure either file may be there, so the next save must replace it too. */
        kf->count = ok ? count : SIZE_MAX;
    } else if (count) {
        ok = write_keys(path, kf->count, &update->keys, err) &&
             (kf->count || path_sync(folder, err));
        kf->count += ok ? count : 0;
    }
    if (ok)
        kf->saved_to = update->to;
    buf_free(&update->keys);
    free(draft);
    free(path);
    return ok;
}
