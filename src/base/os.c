#include "base/os.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_path(const char *path, int flags, mode_t mode) {
    return open(path, flags | O_CLOEXEC, mode);
}

static int rename_path(const char *from, const char *to, unsigned flags) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

/* Following links lets /proc/self/fd/N give a name to a file opened with O_TMPFILE. */
static int link_path(const char *from, const char *to) {
    return linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW);
}

os_calls os = {
    .open = open_path,
    .close = close,
    .pread = pread,
    .pwritev = pwritev,
    .ftruncate = ftruncate,
    .fsync = fsync,
    .fdatasync = fdatasync,
    .syncfs = syncfs,
    .rename = rename_path,
    .link = link_path,
    .unlink = unlink,
    .mkdir = mkdir,
    .rmdir = rmdir,
    .statvfs = statvfs,
    .clock_gettime = clock_gettime,
};
