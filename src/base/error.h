/* error.h: how calls fail. A call that can fail returns false (or NULL) and fills an `error`. */
#pragma once

#include "base/compiler.h"

typedef enum {
    ERR_NONE,
    ERR_USAGE, /* the call itself is wrong: an option, a schema, an expression */
    ERR_INPUT, /* the user's data cannot be read */
    ERR_IO,    /* the system refused */
    ERR_NOT_FOUND,
    ERR_EXISTS,
    ERR_CONFLICT,    /* lost a race: start over */
    ERR_CORRUPT,     /* something that weir stored is damaged */
    ERR_INTERRUPTED, /* a signal asked weir to stop */
} error_code;

typedef struct {
    error_code code;
    char text[1024];
} error;

/* Sets the code and text. Returns false. */
PRINTF(3) bool fail(error *err, error_code code, const char *format, ...);

/* Sets the text to "FORMAT: strerror(errno)", and the code from errno. Returns false. */
PRINTF(2) bool fail_errno(error *err, const char *format, ...);

/* Puts "FORMAT: " before the text. Returns false. */
PRINTF(2) bool wrap(error *err, const char *format, ...);
