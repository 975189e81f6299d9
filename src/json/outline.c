#include "json/outline.h"

#include "json/framing.h"

size_t indent_start(const uint8_t *text, size_t at, size_t limit, size_t *width) {
    *width = 0;
    for (size_t from = at; at > 0 && from - at < limit;) {
        uint8_t c = text[at - 1];
        if (c == ' ' || c == '\t' || c == ',' || c == RECORD_SEPARATOR) {
            at--;
            ++*width;
        } else if (at >= 3 && span_equal((span){text + at - 3, 3}, BYTE_ORDER_MARK)) {
            at -= 3;
        } else {
            break;
        }
    }
    return at;
}

size_t record_indent(const uint8_t *text, size_t start) {
    size_t width;
    indent_start(text, start, MAX_INDENT, &width);
    return width;
}

bool starts_line(const uint8_t *text, size_t at, size_t indent) {
    size_t width, line = indent_start(text, at, indent + BYTE_ORDER_MARK.len, &width);
    return width <= indent && line > 0 && is_line_end(text[line - 1]);
}

size_t string_end(span text, size_t start, bool *closed) {
    bool escaped = false;
    size_t at = start + 1;
    for (*closed = false; !*closed && at < text.len && !is_line_end(text.ptr[at]); at++) {
        *closed = text.ptr[at] == '"' && !escaped;
        escaped = text.ptr[at] == '\\' && !escaped;
    }
    return at;
}

static size_t word_end(span text, size_t at) {
    static const bool ends_word[256] = {
        [' '] = 1, ['\t'] = 1, ['\n'] = 1, ['\r'] = 1, ['"'] = 1, [','] = 1,
        [':'] = 1, ['['] = 1,  [']'] = 1,  ['{'] = 1,  ['}'] = 1, ['\\'] = 1,
    };
    while (at < text.len && !ends_word[text.ptr[at]])
        at++;
    return at;
}

static bool skip_one_of(span word, size_t *at, const char *bytes) {
    bool found = *at < word.len && word.ptr[*at] && strchr(bytes, word.ptr[*at]);
    *at += found;
    return found;
}

static bool skip_digits(span word, size_t *at) {
    size_t start = *at;
    while (*at < word.len && ascii_is_digit(word.ptr[*at]))
        ++*at;
    return *at > start;
}

static bool is_scalar(span word) {
    static const char *const names[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    size_t at = 0;
    skip_one_of(word, &at, "-");
    if (!skip_digits(word, &at)) {
        for (size_t i = 0; i < COUNT(names); i++)
            if (span_equal(word, span_of(names[i])))
                return true;
        return false;
    }
    if (skip_one_of(word, &at, ".") && !skip_digits(word, &at))
        return false;
    if (skip_one_of(word, &at, "eE")) {
        skip_one_of(word, &at, "+-");
        return skip_digits(word, &at) && at == word.len;
    }
    return at == word.len;
}

typedef struct {
    size_t depth, deepest;
    uint128 objects;  /* a bit for each open level, the innermost lowest: set for an object */
    uint8_t previous; /* the last of `{[,:`, or 0 after a value */
} nesting;

static bool take_punctuation(nesting *n, uint8_t c) {
    bool in_object = n->objects & 1, after_value = !n->previous, fits;
    if (c == '{' || c == '[') {
        fits = !after_value && (!in_object || n->previous == ':');
        n->objects = n->objects << 1 | (c == '{');
        n->depth++;
        n->deepest = MAX(n->deepest, n->depth);
        n->previous = c;
    } else if (c == ',' || c == ':') {
        fits = after_value;
        n->previous = c;
    } else {
        bool forgotten = n->deepest > 8 * sizeof n->objects;
        fits = n->depth > 0 && n->previous != ':' && (in_object == (c == '}') || forgotten);
        n->objects >>= 1;
        n->depth--;
        n->previous = 0;
    }
    return fits;
}

static outline take_scalar(span text, size_t *at, bool any_word) {
    size_t start = *at;
    bool whole;
    if (text.ptr[start] == '"') {
        *at = string_end(text, start, &whole);
    } else {
        *at = word_end(text, start);
        whole = *at > start && (any_word || is_scalar((span){text.ptr + start, *at - start}));
    }
    return whole ? OUTLINE_WHOLE : *at == text.len ? OUTLINE_CUT_OFF : OUTLINE_BROKEN;
}

outline outline_value(span text, size_t *at, bool one_line) {
    bool is_object = text.ptr[*at] == '{';
    size_t indent = record_indent(text.ptr, *at);
    nesting n = {.previous = ':'};
    for (size_t i = *at; i < text.len;) {
        uint8_t c = text.ptr[i];
        bool too_deep = n.depth > MAX_OPEN_LINES;
        if (is_white_space(c)) {
            if (is_line_end(c) && (one_line || (too_deep && !is_object)))
                return OUTLINE_BROKEN;
            i++;
            continue;
        }
        if (c == '{' || c == '}' || c == '[' || c == ']' || c == ',' || c == ':') {
            if (!take_punctuation(&n, c) ||
                (too_deep && c == '{' && starts_line(text.ptr, i, indent)))
                return OUTLINE_BROKEN;
            i++;
        } else {
            outline scalar =
                n.previous ? take_scalar(text, &i, is_object || (n.objects & 1)) : OUTLINE_BROKEN;
            if (scalar != OUTLINE_WHOLE)
                return scalar;
            n.previous = 0;
        }
        if (n.depth == 0) {
            *at = i;
            return OUTLINE_WHOLE;
        }
    }
    return OUTLINE_CUT_OFF;
}
