/* What threads have freed goes back to the system, whichever arenas they had. */
#include "stream/heap.h"

#include <malloc.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/threads.h"
#include "check.h"

enum { THREADS = 6, ARENAS = 4 };
#define BLOCK (8 * MIB)

static void *blocks[THREADS];
static pthread_barrier_t all_hold;

static void use_a_block(void *context, size_t index) {
    (void)context;
    blocks[index] = allocate(BLOCK);
    pthread_barrier_wait(&all_hold);
    free(blocks[index]);
}

/* A sanitizer has an allocator of its own, and then this is always 0. */
static size_t heap_bytes(void) {
    return mallinfo2().arena;
}

static void test_trimming_reaches_every_arena(void) {
    heap_keep_pages(THREADS * BLOCK + MIB);
    heap_fix_arenas(ARENAS);
    pthread_barrier_init(&all_hold, NULL, THREADS);
    for (int round = 0; round < 5; round++) {
        run_on_threads(THREADS, use_a_block, NULL);
        size_t kept = heap_bytes();
        CHECK(!kept || kept >= THREADS * BLOCK, "only %zu bytes are kept", kept);
        heap_trim();
        CHECK(heap_bytes() < BLOCK, "%zu bytes are left", heap_bytes());
    }
    pthread_barrier_destroy(&all_hold);
}

int main(void) {
    RUN(test_trimming_reaches_every_arena);
    return test_summary();
}
