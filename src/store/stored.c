#include "store/stored.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/threads.h"
#include "store/buckets.h"

void pipe_memory_free(pipe_memory *m) {
    file_close(&m->pipe);
    file_close(&m->spool);
}

static bool open_pipe(pipe_memory *m, const char *path, error *err) {
    if (strcmp(path, "-") != 0) {
        /* Without O_NONBLOCK, opening a FIFO waits for its writer where no signal is noticed. */
        if (!file_open(&m->pipe, path, O_RDONLY | O_NONBLOCK, err))
            return false;
    } else {
        int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
        if (fd < 0)
            return fail_errno(err, "cannot read standard input");
        m->pipe = (file){fd, text_copy("standard input")};
    }
    fcntl(m->pipe.fd, F_SETPIPE_SZ, MIB);
    return true;
}

bool stored_open(stored *s, const input *in, pipe_memory *pipe, error *err) {
    *s = (stored){.pipe = in->is_pipe ? pipe : NULL, .size = in->size};
    if (s->pipe)
        return pipe->pipe.path || open_pipe(pipe, in->path, err);
    if (in->etag) {
        download_open(&s->download, in);
        return true;
    }
    char *path = store_readable_path(in->path, NULL);
    bool is_open = file_open(&s->file, path, O_RDONLY, err);
    free(path);
    struct stat status;
    return is_open && ((fstat(s->file.fd, &status) == 0 && status.st_dev == in->device &&
                        status.st_ino == in->inode) ||
                       fail(err, ERR_INPUT, "%s was replaced while weir was reading", in->path));
}

static bool read_pipe(pipe_memory *m, uint8_t *to, size_t len, size_t *got, error *err) {
    while (*got < len && !m->has_ended) {
        if (!interrupt_check(err))
            return false;
        /* The signal may come to another thread, so the wait has to end by itself. */
        if (poll(&(struct pollfd){.fd = m->pipe.fd, .events = POLLIN}, 1, 100) <= 0)
            continue;
        ssize_t n = read(m->pipe.fd, to + *got, len - *got);
        if (n < 0 && errno != EINTR && errno != EAGAIN)
            return fail_errno(err, "cannot read %s", m->pipe.path);
        m->has_ended = n == 0;
        *got += (size_t)MAX(n, 0);
    }
    /* Ctrl-C also ends the writer, and what it left is not the whole input. */
    return interrupt_check(err);
}

bool stored_read(stored *s, uint8_t *to, size_t len, uint64_t offset, size_t *got, error *err) {
    pipe_memory *m = s->pipe;
    uint64_t size = m ? m->spooled : s->size;
    size_t at_hand = *got = offset < size ? MIN(len, size - offset) : 0;
    if (s->download.object)
        return download_read(&s->download, to, at_hand, offset, size, err);
    if (at_hand && s->memory)
        memcpy(to, s->memory + offset, at_hand);
    else if (at_hand && !file_read(m ? &m->spool : &s->file, to, at_hand, offset, err))
        return false;
    if (!m)
        return true;
    if (!read_pipe(m, to, len, got, err))
        return false;
    span fresh = {to + at_hand, *got - at_hand};
    if (m->is_forgetful || !fresh.len)
        return true;
    m->spooled += fresh.len;
    return (m->spool.path || file_open_scratch(&m->spool, m->folder, err)) &&
           file_write(&m->spool, fresh, size, err);
}

void stored_close(stored *s) {
    file_close(&s->file);
    download_close(&s->download);
}
