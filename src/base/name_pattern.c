#include "base/name_pattern.h"

#include <fnmatch.h>

#include "base/buf.h"

bool name_matches(const char *pattern, const char *name) {
    buf glob = {0};
    bool is_match = false;
    for (; !is_match; pattern++) {
        if (!*pattern || *pattern == '|') {
            is_match = fnmatch(buf_text(&glob), name, FNM_CASEFOLD) == 0;
            glob.len = 0;
            if (!*pattern)
                break;
        } else if (*pattern != '.' || pattern[1] != '*') {
            buf_add_byte(&glob, *pattern == '%' ? '*' : *pattern == '.' ? '?' : (uint8_t)*pattern);
        }
    }
    buf_free(&glob);
    return is_match;
}
