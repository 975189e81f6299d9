/* What threads have freed goes back to the system, whichever arenas they had. */
#include "stream/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/threads.h"
#include "check.h"

enum { THREADS = 6, ARENAS = 4 };
#define BLOCK (8 * MIB)

static uintptr_t middles[THREADS];
static pthread_barrier_t all_hold;

static void use_a_block(void *context, size_t index) {
    (void)context;
    volatile uint8_t *block = allocate(BLOCK);
    block[BLOCK / 2] = 1;
    middles[index] = (uintptr_t)(block + BLOCK / 2);
    pthread_barrier_wait(&all_hold);
    free((void *)block);
}

static size_t blocks_in_memory(void) {
    size_t count = 0, page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < THREADS; i++) {
        unsigned char state;
        count += mincore((void *)(middles[i] / page * page), page, &state) == 0 && (state & 1);
    }
    return count;
}

static void test_trimming_reaches_every_arena(void) {
    heap_keep_pages(THREADS * BLOCK + MIB);
    heap_fix_arenas(ARENAS);
    pthread_barrier_init(&all_hold, NULL, THREADS);
    for (int round = 0; round < 5; round++) {
        run_on_threads(THREADS, use_a_block, NULL);
        CHECK(blocks_in_memory() == THREADS, "only %zu are kept", blocks_in_memory());
        heap_trim();
        CHECK(blocks_in_memory() == 0, "%zu are left", blocks_in_memory());
    }
    pthread_barrier_destroy(&all_hold);
}

int main(void) {
    free(allocate(1));
    if (mallinfo2().arena) /* a sanitizer has an allocator of its own */
        RUN(test_trimming_reaches_every_arena);
    return test_summary();
}
