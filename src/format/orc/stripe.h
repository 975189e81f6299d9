/* stripe.h: cuts the stripe out of a file that liborc wrote, and compresses it. liborc could, but
 * it keeps a codec's state for every stream, which for a wide schema is gigabytes. */
#pragma once

#include "format/codec.h"
#include "format/orc/statistics.h"

/* A zeroed one is safe to free. It keeps its buffers from stripe to stripe. */
typedef struct {
    compressor compressor;
    buf index, data, footer; /* the stripe, in this order */
    buf plain, packed, chunk_starts;
} orc_stripe;

/* `groups` has the statistics of every column for each ORC_GROUP_ROWS rows. */
void orc_stripe_cut(orc_stripe *s, span file, const field *const *columns, size_t column_count,
                    const orc_statistics *groups);
void orc_stripe_free(orc_stripe *s);

/* Appends bytes as ORC compresses them, in chunks, using only the buffers that hold no stripe.
 * Returns how many it appended. */
size_t orc_compress(orc_stripe *s, span bytes, buf *out);
