#include "json/utf8.h"

#include "base/simd.h"

/* Lead bytes whose second byte has a narrower range than 80..BF, and those never allowed. */
ALWAYS_INLINE uint64_t out_of_range(const uint8_t *p) {
    uint64_t below_a0 = between64(p + 1, 0x80, 0x9F), below_90 = between64(p + 1, 0x80, 0x8F);
    return (equal64(p, 0xE0) & below_a0) | (equal64(p, 0xED) & ~below_a0) |
           (equal64(p, 0xF0) & below_90) | (equal64(p, 0xF4) & ~below_90) |
           between64(p, 0xC0, 0xC1) | between64(p, 0xF5, 0xFF);
}

bool ISA(utf8_is_valid)(span text) {
    uint64_t faults = 0, owed = 0; /* continuation bytes that the last block still waits for */
    for (size_t i = 0; i < text.len; i += 64) {
        const uint8_t *p = text.ptr + i;
        uint64_t high = high64(p);
        if (LIKELY(!(high | owed)))
            continue;
        uint64_t inside = first_bits(text.len - i);
        uint64_t two = between64(p, 0xC0, 0xFF) & inside;
        uint64_t three = between64(p, 0xE0, 0xFF) & inside;
        uint64_t four = between64(p, 0xF0, 0xFF) & inside;
        uint64_t continuations = high & inside & ~two;
        faults |= continuations ^ (owed | two << 1 | three << 2 | four << 3);
        faults |= out_of_range(p) & inside;
        owed = two >> 63 | three >> 62 | four >> 61;
    }
    return !(faults | owed);
}
