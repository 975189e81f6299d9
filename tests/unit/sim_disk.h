/* sim_disk.h: a disk that can lose power. Calls go through to real files, which play the page
 * cache, and each change is noted along with whether a sync has covered it. A power loss builds the
 * files again from those notes, dropping and tearing what was not synced. For one thread. */
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static uint64_t sim_seed;

static inline uint64_t sim_random(uint64_t below) {
    uint64_t z = sim_seed += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return (z ^ (z >> 31)) % below;
}

typedef enum {
    UNSYNCED,
    SYNCED,
    ABANDONED, /* its sync failed, and as on Linux no later sync covers it */
} durability;

typedef struct {
    durability state;
    uint64_t offset;
    buf bytes; /* with none, the file is cut or extended to `offset` */
} file_change;

/* A file or a folder. Nodes are known by their index, and the root is the first. */
typedef struct {
    ino_t inode;
    bool is_folder;
    bool is_of_sqlite; /* it is spared abandoned writes, which it does not claim to survive */
    file_change *changes;
    size_t change_count;
} disk_node;

typedef struct {
    size_t folder;
    char *name; /* NULL for no place */
} disk_place;

/* A creation has no `from`, and a removal no `to`. A rename is atomic. */
typedef struct {
    bool is_synced;
    size_t node;
    disk_place from, to;
} name_change;

typedef struct {
    disk_node *nodes;
    size_t node_count;
    name_change *names;
    size_t name_count;
} disk_notes;

static disk_notes disk;

#define NO_NODE SIZE_MAX

static inline size_t node_of(const struct stat *status) {
    /* The newest first, since inodes are used again. */
    for (size_t i = disk.node_count; i--;)
        if (disk.nodes[i].inode == status->st_ino)
            return i;
    return NO_NODE;
}

static inline size_t node_at(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? node_of(&status) : NO_NODE;
}

static inline disk_place place_of(const char *path) {
    if (!path)
        return (disk_place){0};
    char *parent = path_parent(path);
    disk_place place = {node_at(parent), text_copy(path_name(path))};
    free(parent);
    return place;
}

static inline void disk_note_name(size_t node, const char *from, const char *to) {
    *PUSH(disk.names, disk.name_count) = (name_change){false, node, place_of(from), place_of(to)};
}

static inline void disk_note_creation(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        abort();
    *PUSH(disk.nodes, disk.node_count) =
        (disk_node){status.st_ino, S_ISDIR(status.st_mode), strstr(path, ".sqlite") != NULL};
    if (disk.node_count > 1)
        disk_note_name(disk.node_count - 1, NULL, path);
}

static inline void disk_note_change(size_t node, uint64_t offset, span bytes) {
    file_change *change = PUSH(disk.nodes[node].changes, disk.nodes[node].change_count);
    change->offset = offset;
    buf_add_span(&change->bytes, bytes);
}

static inline void disk_note_sync(size_t node, durability outcome) {
    for (size_t i = 0; i < disk.nodes[node].change_count; i++) {
        file_change *change = &disk.nodes[node].changes[i];
        if (change->state == UNSYNCED && (outcome == SYNCED || change->bytes.len))
            change->state = outcome;
    }
    for (size_t i = 0; outcome == SYNCED && disk.nodes[node].is_folder && i < disk.name_count;
         i++) {
        name_change *n = &disk.names[i];
        n->is_synced |=
            (n->from.name && n->from.folder == node) || (n->to.name && n->to.folder == node);
    }
}

static inline void disk_note_full_sync(void) {
    for (size_t i = 0; i < disk.node_count; i++)
        disk_note_sync(i, SYNCED);
}

static inline void disk_notes_free(disk_notes *notes) {
    for (size_t i = 0; i < notes->node_count; i++) {
        for (size_t j = 0; j < notes->nodes[i].change_count; j++)
            buf_free(&notes->nodes[i].changes[j].bytes);
        free(notes->nodes[i].changes);
    }
    for (size_t i = 0; i < notes->name_count; i++) {
        free(notes->names[i].from.name);
        free(notes->names[i].to.name);
    }
    free(notes->nodes);
    free(notes->names);
    *notes = (disk_notes){0};
}

static inline void set_length(buf *content, size_t len) {
    if (len > content->len)
        memset(buf_reserve(content, len - content->len), 0, len - content->len);
    content->len = len;
}

/* `luck` is the chance, in quarters, that a change which was not synced reached the disk. */
static inline buf surviving_content(const disk_node *node, uint64_t luck) {
    enum { SECTOR = 64 }; /* smaller than any real one, so that small writes tear too */
    buf content = {0};
    for (size_t i = 0; i < node->change_count; i++) {
        const file_change *c = &node->changes[i];
        if (c->state != SYNCED && sim_random(4) >= luck)
            continue;
        bool is_torn = c->state != SYNCED && luck < 4 && sim_random(2);
        size_t end = c->offset + c->bytes.len;
        set_length(&content, c->bytes.len ? MAX(content.len, end) : end);
        for (size_t at = c->offset, next; at < end; at = next) {
            next = MIN(end, (at / SECTOR + 1) * SECTOR);
            if (!is_torn || sim_random(4))
                memcpy(content.ptr + at, c->bytes.ptr + (at - c->offset), next - at);
        }
    }
    return content;
}

static inline bool same_place(disk_place a, disk_place b) {
    return a.name && b.name && a.folder == b.folder && strcmp(a.name, b.name) == 0;
}

/* Leaves a `to` only in the changes that give a node a name after the power loss. */
static inline void settle_names(disk_notes *old, uint64_t luck) {
    for (size_t i = 0; i < old->name_count; i++) {
        name_change *n = &old->names[i];
        bool survives = n->is_synced || sim_random(4) < luck;
        for (name_change *earlier = old->names; survives && earlier < n; earlier++) {
            if (same_place(earlier->to, n->from) || same_place(earlier->to, n->to)) {
                free(earlier->to.name);
                earlier->to.name = NULL;
            }
        }
        if (!survives) {
            free(n->to.name);
            n->to.name = NULL;
        }
    }
}

/* `paths` has the first new path of each old node, for its other names to link to. */
static inline void rebuild(const disk_notes *old, size_t node, char *path, char **paths,
                           uint64_t luck) {
    if (paths[node]) {
        if (link(paths[node], path) == 0)
            disk_note_name(node_at(path), NULL, path);
        free(path);
        return;
    }
    paths[node] = path;
    if (old->nodes[node].is_folder) {
        mkdir(path, 0777);
        disk_note_creation(path);
        for (const name_change *n = old->names; n < old->names + old->name_count; n++)
            if (n->to.name && n->to.folder == node)
                rebuild(old, n->node, text_format("%s/%s", path, n->to.name), paths, luck);
        return;
    }
    buf content = surviving_content(&old->nodes[node], luck);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0 || (content.len && write(fd, content.ptr, content.len) != (ssize_t)content.len))
        abort();
    close(fd);
    disk_note_creation(path);
    disk_note_change(disk.node_count - 1, 0, buf_span(&content));
    buf_free(&content);
}

/* The caller has removed the real files. */
static inline void disk_rebuild(const char *root) {
    disk_notes old = disk;
    disk = (disk_notes){0};
    uint64_t luck = sim_random(5);
    settle_names(&old, luck);
    char **paths = NEW_ARRAY(char *, old.node_count);
    rebuild(&old, 0, text_copy(root), paths, luck);
    disk_note_full_sync();
    for (size_t i = 0; i < old.node_count; i++)
        free(paths[i]);
    free(paths);
    disk_notes_free(&old);
}
