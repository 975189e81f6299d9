/* download.h: reads objects of real buckets by offset. They come in blocks, several at once and
 * ahead of the reader, through one cache whose size follows the number of readers. A block is known
 * by its object's ETag too, so all that is read of an input is of one version. */
#pragma once

#include "store/input.h"

/* One thread uses it at a time. A zeroed one is closed. */
typedef struct {
    const input *object;
    uint64_t next; /* where the last read ended */
} download;

void download_open(download *d, const input *object);
void download_close(download *d);

/* Reads exactly `len` bytes. Nothing past `end` will be wanted. */
MUST_USE bool download_read(download *d, uint8_t *to, size_t len, uint64_t offset, uint64_t end,
                            error *err);

/* Starts on the first few of these inputs, which will be read in turn. Local ones are left alone.
 */
void downloads_expect(const input *inputs, size_t count);

/* Drops the blocks that nobody is reading. */
void downloads_forget(void);
