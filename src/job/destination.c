#include "job/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hex.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/stage.h"
#include "job/upload.h"
#include "store/buckets.h"

enum { MAX_LINKS = 40 };

bool entries_list(const char *folder, entry_list *out, error *err) {
    *out = (entry_list){0};
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_errno(err, "cannot list %s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "lost+found") != 0 &&
            !is_stage_name(name))
            *PUSH(out->names, out->count) = text_copy(name);
    }
    closedir(listing);
    return true;
}

void entries_free(entry_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free((void *)list->names);
    *list = (entry_list){0};
}

static char *without_last_slashes(const char *path) {
    char *copy = text_copy(path);
    for (size_t len = strlen(copy); len > 1 && copy[len - 1] == '/';)
        copy[--len] = 0;
    return copy;
}

/* Unlike realpath, this also follows a link to something that does not exist yet. */
static char *follow_links(const char *name) {
    char *path = without_last_slashes(name), target[PATH_MAX];
    ssize_t len;
    for (int i = 0; i < MAX_LINKS && (len = readlink(path, target, sizeof target - 1)) > 0; i++) {
        target[len] = 0;
        char *parent = path_parent(path);
        char *joined = target[0] == '/' ? text_copy(target) : text_format("%s/%s", parent, target);
        free(path);
        path = without_last_slashes(joined);
        free(joined);
        free(parent);
    }
    return path;
}

static bool is_same_file(const char *path, const struct stat *other) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

static bool must_stay_in_place(const char *folder, const struct stat *status) {
    char *parent = text_format("%s/..", folder);
    struct statx mount = {0};
    statx(AT_FDCWD, folder, 0, 0, &mount);
    struct stat above;
    bool must = (mount.stx_attributes & STATX_ATTR_MOUNT_ROOT) || stat(parent, &above) != 0 ||
                above.st_dev != status->st_dev || access(parent, W_OK) != 0 ||
                status->st_uid != geteuid() || is_same_file(".", status) ||
                fnmatch("*/.", folder, 0) == 0;
    free(parent);
    return must;
}

static void find_stream(destination *d, bool is_standard_output) {
    d->kind = DESTINATION_STREAM;
    d->path = is_standard_output ? NULL : text_copy(d->name);
    d->rejects_path = text_format("weir-%s" REJECTS_ENDING, random_id().text);
}

bool destination_find(const char *name, destination *out, error *err) {
    *out = (destination){.name = name};
    if (is_bucket_url(name))
        return upload_find(out, err);
    if (fnmatch("[a-z]*://*", name, 0) == 0)
        return fail(err, ERR_USAGE,
                    "cannot write to %s: the output must be a local path, s3:// or gs://", name);
    if (strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0) {
        find_stream(out, true);
        return true;
    }
    struct stat status;
    bool exists = stat(name, &status) == 0;
    if (!exists && errno != ENOENT)
        return fail_errno(err, "cannot write to %s", name);
    if (exists && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
        find_stream(out, false);
        return true;
    }
    bool is_folder = exists ? S_ISDIR(status.st_mode) : name[strlen(name) - 1] == '/';
    out->kind = is_folder ? DESTINATION_FOLDER : DESTINATION_FILE;
    out->path = follow_links(name);
    out->in_place = exists && is_folder && must_stay_in_place(out->path, &status);
    char *bare = without_last_slashes(name);
    out->rejects_path =
        text_format("%s%s", bare, out->in_place ? "/" REJECTS_INSIDE : REJECTS_ENDING);
    free(bare);
    return true;
}

void destination_free(destination *d) {
    free(d->path);
    free(d->rejects_path);
    *d = (destination){0};
}

static bool check_not_input(const char *path, const input_list *inputs, error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].device == status.st_dev && inputs->items[i].inode == status.st_ino)
            return fail(err, ERR_USAGE, "%s is an input, and the output would replace it", path);
    return true;
}

bool destination_check_own(const char *path, error *err) {
    const char *name = path_name(path);
    const size_t id_len = sizeof(id_text) - 1;
    /* A --prefix that does not end with a slash runs on into the name. */
    for (const char *part = name; (part = strstr(part, "part-")); part++)
        if (fnmatch("part-*-*.*", part, 0) == 0 && hex_count(part + strlen("part-")) == id_len)
            return true;
    return strcmp(name, REJECTS_INSIDE) == 0 ||
           fail(err, ERR_EXISTS, "--overwrite would delete %s, which weir did not write", path);
}

static bool check_only_own_files(const char *folder, const input_list *inputs, error *err) {
    entry_list entries;
    bool ok = entries_list(folder, &entries, err);
    for (size_t i = 0; ok && i < entries.count; i++) {
        char *path = text_format("%s/%s", folder, entries.names[i]);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            ok = check_only_own_files(path, inputs, err);
        else
            ok = check_not_input(path, inputs, err) && destination_check_own(path, err);
        free(path);
    }
    entries_free(&entries);
    return ok;
}

static bool check_empty(const destination *d, error *err) {
    entry_list entries;
    bool ok = entries_list(d->path, &entries, err) &&
              (entries.count == 0 ||
               fail(err, ERR_EXISTS, "%s already exists and is not empty: --overwrite replaces it",
                    d->name));
    entries_free(&entries);
    return ok;
}

bool destination_check(const destination *d, bool overwrite, const input_list *inputs, error *err) {
    if (d->kind == DESTINATION_STREAM)
        return true;
    if (d->is_in_bucket)
        return upload_check(d, overwrite, inputs, err);
    struct stat status;
    if (stat(d->rejects_path, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(err, ERR_EXISTS, "%s is a folder, but rejects go there", d->rejects_path);
    if (!check_not_input(d->rejects_path, inputs, err) || !check_not_input(d->path, inputs, err))
        return false;
    if (access(d->path, F_OK) != 0)
        return true;
    if (d->kind == DESTINATION_FOLDER)
        return overwrite ? check_only_own_files(d->path, inputs, err) : check_empty(d, err);
    return overwrite ||
           fail(err, ERR_EXISTS, "%s already exists: --overwrite replaces it", d->name);
}
