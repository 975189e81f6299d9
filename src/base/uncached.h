/* uncached.h: large reads and writes that go around the system's page cache, for bytes that are
 * written once and read once. Filling that cache costs more CPU than the copy does. Where a file
 * system has no direct I/O these are ordinary reads and writes. */
#pragma once

#include "base/file.h"

/* As file_write_parts. No other thread may be using the file. */
MUST_USE bool uncached_write(const file *f, const span *parts, size_t count, uint64_t offset,
                             error *err);

/* A second descriptor of an open file, for uncached_read. */
MUST_USE bool uncached_open(file *direct, const file *f, error *err);

/* As file_read_some. */
MUST_USE bool uncached_read(const file *direct, uint8_t *to, size_t len, uint64_t offset,
                            size_t *got, error *err);
