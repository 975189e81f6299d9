/* native.h: functions in C that DuckDB calls, and what they share. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef enum { NATIVE_TEXT, NATIVE_NULL, NATIVE_FAILED } native_result;

enum { MAX_NATIVE_ARGUMENTS = 3 };

/* From strings, which are not padded, to a string. It is not called for NULL. Threads share it. */
typedef struct {
    const char *name;
    size_t argument_count;
    native_result (*run)(const span *arguments, buf *out, error *err);
    bool takes_any_text; /* no value of its first argument makes it fail */
} athena_native;

extern const athena_native athena_time_natives[], athena_text_natives[];

/* Sets the text to "'VALUE' PROBLEM". */
native_result native_fail(error *err, const char *problem, span value);

/* 0 at the end. */
static inline int take_byte(span *rest) {
    if (!rest->len)
        return 0;
    rest->len--;
    return *rest->ptr++;
}

static inline bool take_prefix(span *rest, const char *prefix) {
    if (!span_starts_with(*rest, span_of(prefix)))
        return false;
    *rest = (span){rest->ptr + strlen(prefix), rest->len - strlen(prefix)};
    return true;
}

/* Appends a finite number's digits, without zeros at either end, and gives the place of the point:
 * for 0.0150 they are 15 and -1. */
long decimal_digits_add(const char *number, buf *out);

/* As Java prints it: 150.0, but 1.5E7. With `is_scientific` as Trino casts it: 1.5E2. */
void java_real_add(double value, bool is_float, bool is_scientific, buf *out);
