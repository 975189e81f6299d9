/* os.h: the seam between weir and the machine. Every call that changes what is on a disk, and
 * every reading of the clock, goes through `os`, so that a test can fail it or crash there.
 * The calls keep their POSIX meaning. Most code wants the helpers in file.h and clock.h. */
#pragma once

#include <stdint.h>
#include <sys/statvfs.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <time.h>

typedef struct {
    int (*open)(const char *path, int flags, mode_t mode);
    int (*close)(int fd);
    ssize_t (*pread)(int fd, void *to, size_t len, off_t offset);
    ssize_t (*pwritev)(int fd, const struct iovec *parts, int count, off_t offset);
    int (*ftruncate)(int fd, off_t len);
    int (*fsync)(int fd);
    int (*fdatasync)(int fd);
    int (*syncfs)(int fd);
    int (*rename)(const char *from, const char *to, unsigned flags);
    int (*link)(const char *from, const char *to);
    int (*unlink)(const char *path);
    int (*mkdir)(const char *path, mode_t mode);
    int (*rmdir)(const char *path);
    int (*statvfs)(const char *path, struct statvfs *space);
    int (*clock_gettime)(clockid_t clock, struct timespec *now);
} os_calls;

/* Tests replace members before any thread starts. */
extern os_calls os;
