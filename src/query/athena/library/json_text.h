/* json_text.h: JSON read as Trino reads it: strictly, but only as far as is needed. DuckDB's own
 * functions would change the text of numbers, and fail where Trino gives NULL. Each function takes
 * from the start of `*rest`, and returns false for what is not JSON. */
#pragma once

#include "base/buf.h"

/* Passes white space, and gives the next byte without taking it; 0 at the end. */
int json_text_peek(span *rest);

/* `value` gets the text of a value. */
bool json_text_take(span *rest, span *value);

/* Set `close` to the bracket that ends a list or an object whose first has been taken. */
typedef struct {
    int close;
    size_t count; /* of the members that have been reached */
    span key;     /* with its quotes */
    bool is_malformed;
} json_members;

/* Moves to the value of the next member, which the caller must take. False at the end. */
bool json_text_next(span *rest, json_members *members);

/* Appends the text that a valid string stands for. */
void json_text_unquote(span string, buf *out);

/* Appends a valid value as Trino writes it; with `sorts`, each key once and in order. */
void json_text_rewrite(span value, bool sorts, buf *out);
