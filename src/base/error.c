#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void set_text(error *err, const char *cause, const char *format, va_list args) {
    assert(err);
    char text[sizeof err->text];
    size_t len = (size_t)vsnprintf(text, sizeof text, format, args);
    if (cause && len < sizeof text)
        snprintf(text + len, sizeof text - len, ": %.*s", (int)(sizeof text - len), cause);
    memcpy(err->text, text, sizeof text);
}

bool fail(error *err, error_code code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set_text(err, NULL, format, args);
    va_end(args);
    err->code = code;
    return false;
}

bool fail_errno(error *err, const char *format, ...) {
    int number = errno;
    va_list args;
    va_start(args, format);
    set_text(err, strerror(number), format, args);
    va_end(args);
    err->code = number == ENOENT ? ERR_NOT_FOUND : number == EEXIST ? ERR_EXISTS : ERR_IO;
    return false;
}

bool wrap(error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set_text(err, err->text, format, args);
    va_end(args);
    return false;
}
