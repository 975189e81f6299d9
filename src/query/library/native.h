/* native.h: functions in C that DuckDB calls, and what they share. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef enum { NATIVE_VALUE, NATIVE_NULL, NATIVE_FAILED } native_result;

enum { MAX_NATIVE_ARGUMENTS = 4 };

/* It is not called for NULL. Threads share it. Arguments are not padded. */
typedef struct {
    const char *name;
    /* A letter for each argument, a colon, and one for the result: s for VARCHAR, b for BLOB, i for
     * BIGINT and f for DOUBLE. In upper case, the result is a list of them. */
    const char *types;
    native_result (*run)(const span *arguments, buf *out, error *err);
    bool takes_any_text; /* it may be run on values of its first argument that no row asks for */
} native_function;

static inline int64_t integer_of(span argument) {
    return (int64_t)load64(argument.ptr);
}

static inline double real_of(span argument) {
    double value;
    memcpy(&value, argument.ptr, sizeof value);
    return value;
}

static inline native_result give_integer(int64_t value, buf *out) {
    buf_add(out, &value, sizeof value);
    return NATIVE_VALUE;
}

static inline native_result give_real(double value, buf *out) {
    buf_add(out, &value, sizeof value);
    return NATIVE_VALUE;
}

/* Each element of a list is appended between these two calls. */
size_t element_begin(buf *out);
void element_end(buf *out, size_t begun, bool is_null);

/* Reads back the elements. A NULL has a NULL pointer. */
span element_take(span *list);

/* Sets the error. */
PRINTF(2) native_result native_error(error *err, const char *format, ...);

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

/* Each of these leaves out ASCII's white space. */
void pass_spaces(span *rest);
span trim_white_space(span text);

/* Takes what comes before the first of `ends`. */
span take_until(span *rest, const char *ends);

/* Appends padded bytes, with U+FFFD for each that starts no character and the tail that it has. */
void add_mended(span bytes, buf *out);
