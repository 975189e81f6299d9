/* bodies.h: the memory of request bodies. Buffers are reused, since faulting in fresh pages would
 * cost more than reading into them, and their total is bounded. Any thread may call these. */
#pragma once

#include "base/buf.h"

#define MAX_BODY_BYTES (16 * MIB)

typedef struct body_pool body_pool;

body_pool *body_pool_new(size_t memory);
void body_pool_free(body_pool *p);

/* The largest body: MAX_BODY_BYTES, or half the memory if that is less. */
size_t body_pool_limit(const body_pool *p);

/* The bytes that bodies hold now. */
size_t body_pool_used(body_pool *p);

/* Gives `body` room for `size` bytes in all, at most the limit, and for a NUL. It is empty or from
 * this pool, and must grow by this call alone: buf_text would grow a full one. False, with `body`
 * as it was, if too little memory is left. */
MUST_USE bool body_reserve(body_pool *p, buf *body, size_t size);

/* Leaves `body` empty. */
void body_release(body_pool *p, buf *body);
