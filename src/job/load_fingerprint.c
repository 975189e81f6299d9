#include "job/load_fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/threads.h"

enum { HEAD_BYTES = 4096, READ_BYTES = 128 * 1024 };

struct hasher {
    XXH3_state_t state;
    uint64_t len, head;
};

hasher *hasher_copy(const hasher *h) {
    hasher *copy = allocate_aligned(_Alignof(hasher), sizeof *copy);
    *copy = h ? *h : (hasher){0};
    if (!h)
        XXH3_128bits_reset(&copy->state);
    return copy;
}

void hasher_free(hasher *h) {
    free(h);
}

static void hasher_add(hasher *h, span bytes) {
    size_t in_head = h->len < HEAD_BYTES ? MIN(bytes.len, HEAD_BYTES - h->len) : 0;
    if (in_head) {
        XXH3_128bits_update(&h->state, bytes.ptr, in_head);
        h->head = XXH3_128bits_digest(&h->state).low64;
    }
    XXH3_128bits_update(&h->state, bytes.ptr + in_head, bytes.len - in_head);
    h->len += bytes.len;
}

bool hasher_read(hasher *h, const file *f, uint64_t end, const atomic_bool *stop, error *err) {
    uint8_t *bytes = allocate(READ_BYTES);
    bool ok = true;
    while (ok && h->len < end) {
        size_t len = MIN(end - h->len, (uint64_t)READ_BYTES);
        ok = (!stop || !*stop || fail(err, ERR_INTERRUPTED, "stopped")) && interrupt_check(err) &&
             file_read(f, bytes, len, h->len, err);
        if (ok)
            hasher_add(h, (span){bytes, len});
    }
    free(bytes);
    return ok;
}

fingerprint hasher_result(const hasher *h) {
    XXH128_hash_t hash = XXH3_128bits_digest(&h->state);
    return (fingerprint){h->head, hash.high64, hash.low64};
}

static bool has_result(const hasher *h, fingerprint expected) {
    fingerprint found = hasher_result(h);
    return found.high == expected.high && found.low == expected.low;
}

bool fingerprint_match(const file *f, uint64_t len, fingerprint expected, hasher **match,
                       error *err) {
    hasher *h = hasher_copy(NULL);
    bool ok = hasher_read(h, f, MIN(len, (uint64_t)HEAD_BYTES), NULL, err) &&
              (h->head != expected.head || hasher_read(h, f, len, NULL, err));
    *match = ok && has_result(h, expected) ? h : NULL;
    if (!*match)
        hasher_free(h);
    return ok;
}

bool fingerprint_match_text(text_stream *text, uint64_t len, fingerprint expected, bool *matches,
                            error *err) {
    hasher *h = hasher_copy(NULL);
    uint8_t *bytes = allocate(READ_BYTES);
    bool ok = true;
    for (size_t got = 1; ok && got && h->len < len && (!h->len || h->head == expected.head);) {
        ok = interrupt_check(err) &&
             text_stream_read(text, bytes, MIN(len - h->len, (uint64_t)READ_BYTES), &got, err);
        hasher_add(h, (span){bytes, ok ? got : 0});
    }
    *matches = ok && has_result(h, expected);
    free(bytes);
    hasher_free(h);
    return ok;
}
