#include "base/uncached.h"

#include "base/memory.h"
#include "check.h"

static void any_range_is_written_exactly(void) {
    static const size_t sizes[] = {0,     1,           4095,    4096,       4097,
                                   12288, 2 * MIB - 1, 2 * MIB, 5 * MIB + 7};
    const size_t most = 6 * MIB;
    uint8_t *bytes = allocate(most), *back = allocate(most);
    for (size_t i = 0; i < most; i++)
        bytes[i] = (uint8_t)(i * 31 + i / 251);
    for (size_t before = 0; before < 5; before++) {
        for (size_t i = 0; i < COUNT(sizes); i++) {
            size_t start = sizes[before], len = sizes[i], got = 0;
            span parts[] = {
                {bytes + start, len / 3}, {bytes, 0}, {bytes + start + len / 3, len - len / 3}};
            file f = {0};
            error err = {0};
            /* Not the temporary folder, which is often in memory and has no direct I/O. */
            CHECK(file_open_scratch(&f, ".", &err) &&
                      file_write(&f, (span){bytes, start}, 0, &err) &&
                      uncached_write(&f, parts, COUNT(parts), start, &err) &&
                      file_read_some(&f, back, most, 0, &got, &err),
                  "%s", err.text);
            CHECK(got == start + len && memcmp(back, bytes, got) == 0, "%zu bytes at %zu", len,
                  start);
            file_close(&f);
        }
    }
    free(bytes);
    free(back);
}

int main(void) {
    RUN(any_range_is_written_exactly);
    return test_summary();
}
