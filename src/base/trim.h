/* trim.h: text without the blanks at its ends. */
#pragma once

#include "base/span.h"

static inline bool is_one_of_blanks(uint8_t c, const char *blanks) {
    for (; *blanks; blanks++)
        if (c == (uint8_t)*blanks)
            return true;
    return false;
}

/* Each grammar has its own idea of a blank, so the caller lists them. */
static inline span span_trim_blanks(span text, const char *blanks) {
    while (text.len && is_one_of_blanks(*text.ptr, blanks))
        text = (span){text.ptr + 1, text.len - 1};
    while (text.len && is_one_of_blanks(text.ptr[text.len - 1], blanks))
        text.len--;
    return text;
}

/* Spaces only. */
static inline span span_trim(span text) {
    return span_trim_blanks(text, " ");
}
