#include "base/suggest.h"

#include "base/span.h"

enum { LONGEST_WORD = 64 };

/* Edits between two words, where swapping neighbours is one edit and case does not count. */
static size_t edit_distance(span a, span b) {
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t j = 0; j <= b.len; j++) {
            int best = (int)(i + j);
            if (i && j) {
                bool differ = ascii_lower(a.ptr[i - 1]) != ascii_lower(b.ptr[j - 1]);
                best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = MIN(best, edits[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a.ptr[i - 1] == b.ptr[j - 2] && a.ptr[i - 2] == b.ptr[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[a.len][b.len];
}

void suggest_offer(suggestion *s, const char *name) {
    span typed = span_of(s->typed), offered = span_of(name);
    if (typed.len > LONGEST_WORD || offered.len > LONGEST_WORD)
        return;
    size_t distance = edit_distance(typed, offered);
    bool is_close =
        distance <= MAX(typed.len / 3, 1) || (typed.len >= 3 && span_starts_with(offered, typed));
    if (is_close && (!s->best || distance < s->distance)) {
        s->best = name;
        s->distance = distance;
    }
}
