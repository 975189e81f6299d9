/* tokens.h: splits schema text into words, quoted text and signs. Private to schema/. */
#pragma once

#include "base/span.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_SIGN,     /* one of , : ; < > ( ) [ ] or a control character */
    TOKEN_QUOTED,   /* with its quotes: backticks, double or single */
    TOKEN_UNCLOSED, /* a quote that never ends */
} token_kind;

typedef struct {
    token_kind kind;
    span text;
    size_t line;
    bool starts_line;
} token;

token token_first(span text);

/* The token after `t`, in text that ends at `end`. */
token token_after(token t, const uint8_t *end);

/* Whether the name can be printed without quotes. */
bool name_is_plain(span name);
