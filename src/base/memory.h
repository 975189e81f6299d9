/* memory.h: allocation that never returns NULL. Out of memory ends the process with status 1,
 * which is safe because everything weir stores already has to survive kill -9. */
#pragma once

#include <stdlib.h>

#include "base/span.h"

/* Passes on what a library allocated, and takes NULL to mean that memory ran out. */
void *allocated(void *memory);

void *allocate(size_t size);
void *allocate_zeroed(size_t count, size_t size);
void *allocate_aligned(size_t alignment, size_t size);
void *reallocate(void *memory, size_t count, size_t size);

/* Page-aligned, on huge pages where the system has them: for big buffers that are filled at
 * speed, where faults on small pages would cost as much as the work. Release with free(). */
void *allocate_large(size_t size);

/* New NUL-terminated strings. text_copy(NULL) is NULL. */
char *text_copy(const char *text);
char *text_from_span(span bytes);
PRINTF(1) char *text_format(const char *format, ...);

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

/* Adds a zeroed element to a malloc'd array of `count` elements, and gives its address. The
 * capacity is implied by the count, so the array must have been grown by PUSH alone. */
#define PUSH(array, count)                                                                         \
    ((array) = array_make_room(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])
void *array_make_room(void *array, size_t count, size_t element_size);
