/* heap.h: how a process that runs streams keeps free memory, and gives it back. For any thread. */
#pragma once

#include <stddef.h>

/* Requests and row groups come and go by the megabyte, so from now on each of malloc's arenas keeps
 * up to `bytes` of free pages for the next ones. */
void heap_keep_pages(size_t bytes);

/* Fixes the number of arenas, and lets heap_trim reach them. Call it before starting threads; only
 * the first call counts. */
void heap_fix_arenas(size_t count);

/* Gives free pages back to the system. */
void heap_trim(void);
