#include "convert/row_writer.h"

/* Fewer rows than this would make a poor row group, so they are spilled to wait for more. */
#define WORTH_A_BLOCK (512 * KIB)
/* Batches in a row of one partition that make it worth the encoder. */
enum { LONG_RUN = 3 };

void row_writer_init(row_writer *w, const row_writer_options *options) {
    *w = (row_writer){
        .options = *options,
        .encoder = options->format->new_encoder(options->encoding),
        .pool = {.scratch_folder = options->scratch_folder, .capacity = options->pool_memory}};
    batch_init(&w->unpacked, options->encoding->schema);
}

void row_writer_free(row_writer *w) {
    w->encoder->free(w->encoder);
    row_pool_free(&w->pool);
    packer_free(&w->packer);
    buf_free(&w->row);
    buf_free(&w->scratch);
    batch_free(&w->unpacked);
}

static bool write_block(row_writer *w, bool ends_task, error *err) {
    const row_writer_options *o = &w->options;
    block b = w->encoder->take(w->encoder);
    if (o->is_ordered && (b.rows || ends_task) && !crew_await_turn(o->crew, w->task, err))
        return false;
    block_place place = b.rows ? file_set_reserve(o->files, w->partition, &b) : (block_place){0};
    if (o->is_ordered && ends_task)
        crew_pass_turn(o->crew);
    return !b.rows || file_set_write(o->files, place, &b, err);
}

bool row_writer_flush(row_writer *w, error *err) {
    return write_block(w, false, err);
}

static bool encode(row_writer *w, const batch *b, error *err) {
    w->encoder->add(w->encoder, b);
    return w->encoder->held(w->encoder) < w->options.block_memory || row_writer_flush(w, err);
}

static bool encode_packed(void *writer, span rows, error *err) {
    row_writer *w = writer;
    bool ok = true;
    while (ok && rows.len) {
        unpack_rows(&rows, &w->unpacked);
        ok = encode(w, &w->unpacked, err);
        batch_clear(&w->unpacked);
    }
    return ok;
}

/* Gives the encoder to a partition, starting with its rows from `pool`. */
static bool turn_to(row_writer *w, uint32_t partition, row_pool *pool, error *err) {
    if (partition != w->partition && !row_writer_flush(w, err))
        return false;
    w->partition = partition;
    return row_pool_drain(pool, partition, &w->scratch, encode_packed, w, err);
}

static bool empty_pool(row_writer *w, error *err) {
    for (uint32_t partition = 0; partition < w->pool.queue_count; partition++)
        if (row_pool_bytes(&w->pool, partition) >= WORTH_A_BLOCK &&
            !turn_to(w, partition, &w->pool, err))
            return false;
    return row_pool_spill(&w->pool, err);
}

static bool add_to_pool(row_writer *w, const batch *b, const uint32_t *partitions, error *err) {
    packer_start(&w->packer, b, w->options.encoding->schema->child_count);
    for (size_t i = 0; i < b->rows; i++) {
        w->row.len = 0;
        packer_next(&w->packer, &w->row);
        span row = buf_span(&w->row);
        if (LIKELY(row_pool_add(&w->pool, partitions[i], row)))
            continue;
        bool ok = row.len >= WORTH_A_BLOCK
                      ? turn_to(w, partitions[i], &w->pool, err) && encode_packed(w, row, err)
                      : empty_pool(w, err) && row_pool_add(&w->pool, partitions[i], row);
        if (!ok)
            return false;
    }
    return true;
}

bool row_writer_add(row_writer *w, uint64_t task, const batch *b, const uint32_t *partitions,
                    error *err) {
    w->task = task;
    if (!partitions)
        return encode(w, b, err);
    bool is_uniform = memcmp(partitions, partitions + 1, (b->rows - 1) * sizeof *partitions) == 0;
    w->run_batches = !is_uniform ? 0 : partitions[0] == w->run_partition ? w->run_batches + 1 : 1;
    w->run_partition = partitions[0];
    if (is_uniform && (partitions[0] == w->partition || w->run_batches >= LONG_RUN))
        return turn_to(w, partitions[0], &w->pool, err) && encode(w, b, err);
    return add_to_pool(w, b, partitions, err);
}

bool row_writer_end_task(row_writer *w, uint64_t task, error *err) {
    w->task = task;
    /* Writing as the work goes lets the disk keep up, so the closing sync waits for little. */
    bool is_due = w->options.is_ordered || w->encoder->held(w->encoder) >= 2 * MIB;
    return !is_due || write_block(w, true, err);
}

bool row_writer_finish_partition(row_writer *w, row_writer *const *all, size_t count,
                                 uint32_t partition, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!turn_to(w, partition, &all[i]->pool, err))
            return false;
    return row_writer_flush(w, err) && file_set_close_partition(w->options.files, partition, err);
}
