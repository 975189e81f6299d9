#include "convert/row_pool.h"

#include "base/memory.h"

/* A queue's pages grow with it, so that 100,000 partitions of one row each waste little. */
enum { SMALLEST_PAGE = 128, LARGEST_PAGE = 64 * KIB, SPILL_WRITE_BYTES = MIB };

typedef struct row_page {
    struct row_page *next;
    size_t len; /* of the rows that follow; not kept for a queue's last page */
} row_page;

/* Spilled rows are preceded by the place of the partition's earlier ones, so the memory for
 * finding them does not grow with the input. */
typedef struct {
    uint64_t offset, len;
} spill_link;

typedef struct row_queue {
    uint8_t *next, *end; /* the room in the last page */
    row_page *first, *last;
    size_t bytes;
    spill_link spilled;
} row_queue;

static void seal_last_page(row_queue *q) {
    if (q->last)
        q->last->len = (size_t)(q->next - (uint8_t *)(q->last + 1));
}

static NOINLINE bool add_page(row_pool *p, row_queue *q, size_t row_len) {
    size_t size = MAX(row_len, MIN(MAX(q->bytes / 2, SMALLEST_PAGE), LARGEST_PAGE));
    size = (sizeof(row_page) + size + 15) / 16 * 16;
    if (row_len > p->capacity / 4 || p->used + size > p->capacity)
        return false;
    if (!p->memory)
        p->memory = allocate_large(p->capacity + 2 * (size_t)PADDING);
    row_page *page = (row_page *)(p->memory + PADDING + p->used);
    p->used += size;
    *page = (row_page){0};
    seal_last_page(q);
    *(q->last ? &q->last->next : &q->first) = page;
    q->last = page;
    q->next = (uint8_t *)(page + 1);
    q->end = (uint8_t *)page + size;
    return true;
}

bool row_pool_add(row_pool *p, uint32_t partition, span row) {
    while (UNLIKELY(partition >= p->queue_count))
        (void)PUSH(p->queues, p->queue_count);
    row_queue *q = &p->queues[partition];
    if (UNLIKELY((size_t)(q->end - q->next) < row.len) && !add_page(p, q, row.len))
        return false;
    q->next = mempcpy(q->next, row.ptr, row.len);
    q->bytes += row.len;
    return true;
}

size_t row_pool_bytes(const row_pool *p, uint32_t partition) {
    return partition < p->queue_count ? p->queues[partition].bytes : 0;
}

static bool drain_memory(row_queue *q, row_visitor visit, void *context, error *err) {
    seal_last_page(q);
    bool ok = true;
    for (const row_page *page = q->first; ok && page; page = page->next)
        ok = visit(context, (span){(const uint8_t *)(page + 1), page->len}, err);
    *q = (row_queue){.spilled = q->spilled};
    return ok;
}

static bool append_rows(void *out, span rows, error *err) {
    (void)err;
    buf_add_span(out, rows);
    return true;
}

static bool write_spilling(row_pool *p, error *err) {
    span bytes = buf_span(&p->spilling);
    p->spilling.len = 0;
    p->spill_len += bytes.len;
    return !bytes.len || ((p->spill.path || file_open_scratch(&p->spill, p->scratch_folder, err)) &&
                          file_write(&p->spill, bytes, p->spill_len - bytes.len, err));
}

bool row_pool_spill(row_pool *p, error *err) {
    bool ok = true;
    for (row_queue *q = p->queues; ok && q < p->queues + p->queue_count; q++) {
        if (!q->bytes)
            continue;
        spill_link link = {p->spill_len + p->spilling.len, sizeof link + q->bytes};
        buf_add(&p->spilling, &q->spilled, sizeof link);
        q->spilled = link;
        ok = drain_memory(q, append_rows, &p->spilling, err) &&
             (p->spilling.len < SPILL_WRITE_BYTES || write_spilling(p, err));
    }
    p->used = 0;
    return ok && write_spilling(p, err);
}

bool row_pool_drain(row_pool *p, uint32_t partition, buf *scratch, row_visitor visit, void *context,
                    error *err) {
    if (partition >= p->queue_count)
        return true;
    row_queue *q = &p->queues[partition];
    while (q->spilled.len) {
        spill_link link = q->spilled;
        uint8_t *bytes = buf_reserve(scratch, link.len);
        if (!file_read(&p->spill, bytes, link.len, link.offset, err) ||
            !visit(context, (span){bytes + sizeof link, link.len - sizeof link}, err))
            return false;
        memcpy(&q->spilled, bytes, sizeof link);
    }
    return drain_memory(q, visit, context, err);
}

void row_pool_free(row_pool *p) {
    free(p->memory);
    free(p->queues);
    file_close(&p->spill);
    buf_free(&p->spilling);
}
