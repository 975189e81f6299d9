/* load_fingerprint.h: tells whether a file still starts with the bytes that it once had. */
#pragma once

#include <stdatomic.h>

#include "store/text_stream.h"

/* XXH3 of a file's first bytes. `head` covers only the first few thousand of them, and settles most
 * comparisons that fail. */
typedef struct {
    uint64_t head, high, low;
} fingerprint;

/* A fingerprint in the making. NULL is one of no bytes yet, wherever a const one is taken. */
typedef struct hasher hasher;

hasher *hasher_copy(const hasher *h);
void hasher_free(hasher *h);

/* Reads on from where `h` has got to, up to `end`. It gives up on a signal, or if `*stop` is set;
 * `stop` may be NULL. */
MUST_USE bool hasher_read(hasher *h, const file *f, uint64_t end, const atomic_bool *stop,
                          error *err);
fingerprint hasher_result(const hasher *h);

/* If the file's first `len` bytes have that fingerprint, `*match` is a hasher that has read them.
 * Otherwise it is NULL. */
MUST_USE bool fingerprint_match(const file *f, uint64_t len, fingerprint expected, hasher **match,
                                error *err);

/* Whether a stream's first `len` bytes of text have that fingerprint. */
MUST_USE bool fingerprint_match_text(text_stream *text, uint64_t len, fingerprint expected,
                                     bool *matches, error *err);
