#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void *allocated(void *memory) {
    if (!memory) {
        fputs("weir: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void *allocate(size_t size) {
    return allocated(malloc(MAX(size, 1)));
}

void *allocate_zeroed(size_t count, size_t size) {
    return allocated(calloc(MAX(count, 1), size));
}

void *allocate_aligned(size_t alignment, size_t size) {
    return allocated(aligned_alloc(alignment, size));
}

void *reallocate(void *memory, size_t count, size_t size) {
    return allocated(reallocarray(memory, MAX(count, 1), size));
}

void *allocate_large(size_t size) {
    const size_t huge_page = 2 * MIB;
    size = (size + huge_page - 1) / huge_page * huge_page;
    void *memory = allocated(aligned_alloc(huge_page, size));
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

char *text_copy(const char *text) {
    return text ? allocated(strdup(text)) : NULL;
}

char *text_from_span(span bytes) {
    char *text = allocate(bytes.len + 1);
    if (bytes.len)
        memcpy(text, bytes.ptr, bytes.len);
    text[bytes.len] = 0;
    return text;
}

char *text_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = NULL;
    int len = vasprintf(&text, format, args);
    va_end(args);
    return allocated(len < 0 ? NULL : text);
}

void *array_make_room(void *array, size_t count, size_t element_size) {
    if ((count & (count - 1)) == 0)
        array = reallocate(array, MAX(count * 2, 1), element_size);
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}
