/* glibc's malloc_trim leaves the free end of every arena but the first, so each would stay as large
 * as it has ever been. That end goes only when a large block of the same arena is freed while the
 * trim threshold is low. No call names an arena, but realloc stays in that of its block: so a small
 * block is kept in each as a handle, and is grown and shrunk. */
#include "stream/heap.h"

#include <malloc.h>
#include <pthread.h>

#include "base/memory.h"

#define LARGE_BLOCK (128 * KIB)
/* Too large for the threads' caches, whose blocks may be of any arena. */
#define HANDLE_BYTES (2 * KIB)

static struct {
    pthread_mutex_t lock;
    int kept_bytes;
    void **handles;
    size_t handle_count, arena_count;
} heap = {PTHREAD_MUTEX_INITIALIZER};

void heap_keep_pages(size_t bytes) {
    pthread_mutex_lock(&heap.lock);
    heap.kept_bytes = (int)bytes;
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, heap.kept_bytes);
    pthread_mutex_unlock(&heap.lock);
}

/* Threads that are alive together get an arena each. */
static void *take_handles(void *unused) {
    *PUSH(heap.handles, heap.handle_count) = allocate(HANDLE_BYTES);
    pthread_t next;
    if (heap.handle_count < heap.arena_count &&
        pthread_create(&next, NULL, take_handles, NULL) == 0)
        pthread_join(next, NULL);
    return unused;
}

void heap_fix_arenas(size_t count) {
    pthread_mutex_lock(&heap.lock);
    if (!heap.arena_count) {
        heap.arena_count = count;
        mallopt(M_ARENA_MAX, (int)count);
        take_handles(NULL);
    }
    pthread_mutex_unlock(&heap.lock);
}

void heap_trim(void) {
    pthread_mutex_lock(&heap.lock);
    mallopt(M_TRIM_THRESHOLD, 0);
    for (size_t i = 0; i < heap.handle_count; i++)
        heap.handles[i] = reallocate(reallocate(heap.handles[i], 1, LARGE_BLOCK), 1, HANDLE_BYTES);
    mallopt(M_TRIM_THRESHOLD, heap.kept_bytes);
    pthread_mutex_unlock(&heap.lock);
    malloc_trim(0);
}
