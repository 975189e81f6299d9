#include "json/marks.h"

#include "base/simd.h"

text_marks ISA(marks_make)(span text, buf *room) {
    size_t words = text.len / 64 + 1;
    uint64_t *stops = (uint64_t *)buf_reserve(room, 2 * words * sizeof *stops);
    uint64_t *digits = stops + words;
    simd all = simd_splat(0);
    for (size_t word = 0; word < words; word++) {
        uint64_t its_stops = 0, its_digits = 0;
        for (size_t i = 0; i < 64; i += SIMD_BYTES) {
            simd bytes = simd_load(text.ptr + 64 * word + i);
            its_stops |= simd_text_stops(bytes) << i;
            its_digits |= simd_between(bytes, '0', '9') << i;
            all |= bytes;
        }
        stops[word] = its_stops;
        digits[word] = its_digits;
    }
    return (text_marks){text.ptr, (const uint8_t *)stops, (const uint8_t *)digits, !simd_high(all)};
}
