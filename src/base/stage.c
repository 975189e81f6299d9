#include "base/stage.h"

#include <dirent.h>
#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"
#include "base/random.h"

#define STAGE_PREFIX ".weir-stage-"

bool is_stage_name(const char *name) {
    return span_starts_with(span_of(name), SPAN(STAGE_PREFIX));
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static void remove_if_abandoned(const char *path) {
    stage s = {0};
    error ignored;
    struct stat status;
    if (file_open(&s.folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &ignored) &&
        fstat(s.folder.fd, &status) == 0 && status.st_uid == geteuid() &&
        flock(s.folder.fd, LOCK_EX | LOCK_NB) == 0)
        stage_close(&s);
    file_close(&s.folder);
}

static void sweep(const char *parent) {
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_stage_name(entry->d_name))
            continue;
        char *path = text_format("%s/%s", parent, entry->d_name);
        remove_if_abandoned(path);
        free(path);
    }
    closedir(folder);
}

bool stage_open(stage *s, const char *parent, error *err) {
    sweep(parent);
    /* Another run's sweep can take the new folder in the moment before it is locked. */
    for (;;) {
        char *path = text_format("%s/" STAGE_PREFIX "%s", parent, random_id().text);
        bool is_made = os.mkdir(path, 0700) == 0 || fail_errno(err, "cannot write in %s", parent);
        bool is_open = is_made && file_open(&s->folder, path, O_RDONLY | O_DIRECTORY, err);
        bool is_ours = is_open &&
                       (flock(s->folder.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
                       access(path, F_OK) == 0;
        if (is_made && !is_ours)
            os.rmdir(path);
        free(path);
        if (is_ours || !is_made || (!is_open && err->code != ERR_NOT_FOUND))
            return is_ours;
        file_close(&s->folder);
    }
}

void stage_close(stage *s) {
    error ignored;
    /* What cannot be removed now is left for the next run's sweep. */
    bool is_removed = s->folder.path && path_remove(s->folder.path, &ignored);
    (void)is_removed;
    file_close(&s->folder);
}
