#include "job/publish.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"
#include "base/terminal.h"
#include "base/threads.h"
#include "job/upload.h"

/* Missing parents are made only on success, so the stage goes in the nearest one that exists. */
static char *find_home(const destination *to) {
    if (to->kind == DESTINATION_STREAM || to->is_in_bucket || to->in_place)
        return text_copy(to->in_place ? to->path : temporary_folder());
    char *home = path_parent(to->path);
    while (access(home, F_OK) != 0 && strcmp(home, ".") != 0) {
        char *parent = path_parent(home);
        free(home);
        home = parent;
    }
    return home;
}

bool publication_open(publication *p, const destination *to, bool overwrite,
                      const input_list *inputs, error *err) {
    *p = (publication){
        .to = to, .overwrite = overwrite, .home = find_home(to), .run_id = random_id()};
    if (!destination_check(to, overwrite, inputs, err) || !stage_open(&p->stage, p->home, err))
        return false;
    p->data = text_format("%s/new", p->stage.folder.path);
    p->staging = (staging){
        p->data, to->kind == DESTINATION_FOLDER ? LAYOUT_FOLDERS : LAYOUT_ONE_FILE, p->run_id.text};
    return folder_make(p->data, err);
}

void publication_close(publication *p) {
    stage_close(&p->stage);
    free(p->home);
    free(p->data);
    *p = (publication){0};
}

/* The renames so far, so that a later failure can take them back. */
typedef struct {
    struct {
        char *from, *to;
    } *moves;
    size_t count;
    stage beside_rejects; /* only if they lie on another file system than the output */
} journal;

static bool move(journal *j, const char *from, const char *to, error *err) {
    if (!path_rename(from, to, 0, err))
        return false;
    PUSH(j->moves, j->count)->from = text_copy(from);
    j->moves[j->count - 1].to = text_copy(to);
    return true;
}

/* Moves `path`, if there is one, into a stage, where it is removed in the end. */
static bool set_aside(journal *j, const char *path, const stage *into, error *err) {
    struct stat status;
    char *aside = text_format("%s/old-%zu", into->folder.path, j->count);
    bool ok = lstat(path, &status) != 0 || move(j, path, aside, err);
    free(aside);
    return ok;
}

static void journal_close(journal *j, bool keep) {
    while (j->count--) {
        if (!keep)
            os.rename(j->moves[j->count].to, j->moves[j->count].from, 0);
        free(j->moves[j->count].from);
        free(j->moves[j->count].to);
    }
    free(j->moves);
    stage_close(&j->beside_rejects);
}

static bool copy_to_stream(const char *path, int fd, error *err) {
    file from = {0};
    uint8_t *chunk = allocate(MIB);
    size_t got = MIB;
    bool ok = file_open(&from, path, O_RDONLY, err);
    for (uint64_t offset = 0; ok && got == MIB; offset += got)
        ok = file_read_some(&from, chunk, MIB, offset, &got, err) &&
             stream_write(fd, (span){chunk, got}, err);
    free(chunk);
    file_close(&from);
    return ok;
}

static bool copy_file(const char *from, const char *to, int flags, error *err) {
    file f = {0};
    bool ok = file_open(&f, to, O_WRONLY | flags, err) && copy_to_stream(from, f.fd, err);
    file_close(&f);
    return ok;
}

/* A link or a stream can put the rejects on another file system, so they get their own stage. */
static bool place_rejects(publication *p, const char *staged, journal *j, error *err) {
    const char *path = p->to->rejects_path;
    if (!staged && access(path, F_OK) != 0)
        return true;
    char *parent = path_parent(path), *near = NULL;
    bool ok =
        stage_open(&j->beside_rejects, parent, err) && set_aside(j, path, &j->beside_rejects, err);
    if (ok && staged) {
        near = text_format("%s/new", j->beside_rejects.folder.path);
        ok = (os.rename(staged, near, 0) == 0 ||
              (copy_file(staged, near, O_CREAT | O_EXCL, err) && path_remove(staged, err))) &&
             path_sync(near, err) && move(j, near, path, err) && path_sync(parent, err);
    }
    free(near);
    free(parent);
    return ok || wrap(err, "cannot keep the rejects in %s", path);
}

/* What replaces a private file or folder stays private. */
static bool keep_permissions(const char *old, const char *new, error *err) {
    struct stat before, now;
    if (stat(old, &before) != 0 || stat(new, &now) != 0)
        return true;
    if (before.st_gid != now.st_gid && chown(new, (uid_t)-1, before.st_gid) != 0)
        before.st_mode &= ~(mode_t)S_IRWXG;
    return before.st_mode == now.st_mode || chmod(new, before.st_mode & 07777) == 0 ||
           fail_errno(err, "cannot keep the permissions of %s", old);
}

static bool place_file(publication *p, const char *staged, error *err) {
    const char *path = p->to->path;
    if (p->overwrite)
        return keep_permissions(path, staged, err) && path_rename(staged, path, 0, err);
    /* Network file systems refuse rename's flags, but a link does not replace either. */
    return os.rename(staged, path, RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && os.link(staged, path) == 0) ||
           fail_errno(err, "cannot write %s", p->to->name);
}

static bool place_folder(publication *p, journal *j, error *err) {
    const char *path = p->to->path;
    if (!keep_permissions(path, p->data, err))
        return false;
    if (p->overwrite && os.rename(p->data, path, RENAME_EXCHANGE) == 0)
        return true;
    return (!p->overwrite || set_aside(j, path, &p->stage, err)) && move(j, p->data, path, err);
}

/* The old go before the new come, so that no reader sees a row twice. */
static bool place_entries(publication *p, const entry_list *old, journal *j, error *err) {
    entry_list new;
    bool ok = entries_list(p->data, &new, err);
    for (size_t i = 0; ok && i < old->count + new.count; i++) {
        bool is_old = i < old->count;
        const char *name = is_old ? old->names[i] : new.names[i - old->count];
        char *path = text_format("%s/%s", p->to->path, name);
        char *staged = text_format("%s/%s", p->data, name);
        if (!is_old)
            ok = move(j, staged, path, err);
        else if (strcmp(name, strrchr(p->to->rejects_path, '/') + 1) != 0)
            ok = set_aside(j, path, &p->stage, err);
        free(path);
        free(staged);
    }
    entries_free(&new);
    return ok;
}

static bool place_data(publication *p, const convert_result *result, journal *j, error *err) {
    const destination *to = p->to;
    if (to->kind == DESTINATION_STREAM)
        return to->path ? copy_file(result->files[0].path, to->path, 0, err)
                        : copy_to_stream(result->files[0].path, STDOUT_FILENO, err);
    if (to->kind == DESTINATION_FILE)
        return place_file(p, result->files[0].path, err);
    if (!to->in_place)
        return place_folder(p, j, err);
    entry_list old;
    bool ok = entries_list(to->path, &old, err) && place_entries(p, &old, j, err);
    entries_free(&old);
    return ok;
}

/* Syncs `folder`, and those above it that are new. */
static bool sync_up_to(const char *folder, const char *home, error *err) {
    char *parent = path_parent(folder);
    bool ok =
        path_sync(folder, err) && (strcmp(folder, home) == 0 || sync_up_to(parent, home, err));
    free(parent);
    return ok;
}

bool publication_commit(publication *p, const convert_result *result, error *err) {
    const destination *to = p->to;
    if (to->is_in_bucket)
        return interrupt_check(err) && upload_commit(to, p->overwrite, result, err);
    bool is_stream = to->kind == DESTINATION_STREAM;
    char *parent = is_stream || to->in_place ? text_copy(p->home) : path_parent(to->path);
    journal j = {0};
    /* The destination may have changed while the work was done. */
    bool ok = interrupt_check(err) && destination_check(to, p->overwrite, &(input_list){0}, err) &&
              folder_make(parent, err) && place_rejects(p, result->rejects_path, &j, err) &&
              place_data(p, result, &j, err);
    journal_close(&j, ok);
    ok = ok && (is_stream || sync_up_to(parent, p->home, err));
    free(parent);
    return ok;
}
