/* uncached.h: large writes that go around the system's page cache, since filling that costs more
 * CPU than the copy does. Where a file system has no direct I/O they are ordinary writes. */
#pragma once

#include "base/file.h"

/* As file_write_parts. No other thread may be using the file. */
MUST_USE bool uncached_write(const file *f, const span *parts, size_t count, uint64_t offset,
                             error *err);
