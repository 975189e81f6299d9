#include "base/uncached.h"

#include <errno.h>
#include <pthread.h>

#include "base/memory.h"

#define PAGE (4 * KIB)
#define ROOM (2 * MIB)

static pthread_key_t buffer_key;

static void make_buffer_key(void) {
    pthread_key_create(&buffer_key, free);
}

/* Each thread keeps its own, since faulting in a new one would cost what it saves. */
static uint8_t *aligned_buffer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_buffer_key);
    if (!pthread_getspecific(buffer_key))
        pthread_setspecific(buffer_key, allocate_large(ROOM));
    return pthread_getspecific(buffer_key);
}

static bool write_pages(const file *f, span pages, uint64_t offset, error *err) {
    int flags = fcntl(f->fd, F_GETFL);
    bool is_direct = fcntl(f->fd, F_SETFL, flags | O_DIRECT) == 0;
    bool ok = file_write(f, pages, offset, err);
    int cause = errno;
    if (is_direct)
        fcntl(f->fd, F_SETFL, flags);
    errno = cause;
    /* Some disks want larger blocks, and a write that was cut short is no longer aligned. */
    return ok || (is_direct && cause == EINVAL && file_write(f, pages, offset, err));
}

bool uncached_write(const file *f, const span *parts, size_t count, uint64_t offset, error *err) {
    uint8_t *bytes = aligned_buffer();
    for (size_t used = 0; count;) { /* of parts[0] */
        size_t start = offset % PAGE, end = start;
        while (count && end < ROOM) {
            size_t len = MIN(parts->len - used, ROOM - end);
            memcpy(bytes + end, parts->ptr + used, len);
            end += len;
            used += len;
            if (used == parts->len) {
                used = 0;
                parts++;
                count--;
            }
        }
        /* The pages at either end are shared with other writes, so they stay in the cache. */
        size_t first = MIN(start ? PAGE : 0, end), last = MAX(end / PAGE * PAGE, first);
        offset -= start;
        if (!file_write(f, (span){bytes + start, first - start}, offset + start, err) ||
            !write_pages(f, (span){bytes + first, last - first}, offset + first, err) ||
            !file_write(f, (span){bytes + last, end - last}, offset + last, err))
            return false;
        offset += end;
    }
    return true;
}
