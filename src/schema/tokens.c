#include "schema/tokens.h"

/* Text pasted from a web page or joined from files has no-break spaces and byte-order marks. */
static size_t space_len(const uint8_t *p, const uint8_t *end) {
    span rest = span_between(p, end);
    if (span_starts_with(rest, SPAN("\xC2\xA0")))
        return 2;
    if (span_starts_with(rest, SPAN("\xEF\xBB\xBF")))
        return 3;
    return *p == ' ' || (*p >= '\t' && *p <= '\r');
}

static bool ends_line(const uint8_t *p, const uint8_t *end) {
    return *p == '\n' || (*p == '\r' && (p + 1 == end || p[1] != '\n'));
}

static bool starts_comment(const uint8_t *p, const uint8_t *end) {
    return span_starts_with(span_between(p, end), SPAN("--"));
}

static bool is_sign(uint8_t c) {
    return c < ' ' || strchr(",:;<>()[]", c);
}

static bool is_quote(uint8_t c) {
    return c == '`' || c == '"' || c == '\'';
}

/* A quote stands for itself when doubled or, except in backticks, after a backslash. */
static const uint8_t *quoted_end(const uint8_t *p, const uint8_t *end) {
    uint8_t quote = *p++;
    while (p < end) {
        bool has_next = p + 1 < end;
        if (has_next && ((*p == '\\' && quote != '`') || (*p == quote && p[1] == quote)))
            p += 2;
        else if (*p++ == quote)
            return p;
    }
    return NULL;
}

token token_after(token t, const uint8_t *end) {
    const uint8_t *p = t.text.ptr;
    for (; p < t.text.ptr + t.text.len; p++)
        t.line += ends_line(p, end);
    size_t line = t.line;
    while (p < end) {
        if (starts_comment(p, end)) {
            while (p < end && !ends_line(p, end))
                p++;
        } else if (space_len(p, end)) {
            line += ends_line(p, end);
            p += space_len(p, end);
        } else {
            break;
        }
    }
    if (p == end)
        return (token){TOKEN_END, {p, 0}, t.line, true};

    token next = {TOKEN_SIGN, {p, 1}, line, line != t.line};
    if (is_quote(*p)) {
        const uint8_t *after = quoted_end(p, end);
        next.kind = after ? TOKEN_QUOTED : TOKEN_UNCLOSED;
        next.text = span_between(p, after ? after : end);
    } else if (!is_sign(*p)) {
        while (p < end && !is_sign(*p) && !is_quote(*p) && !space_len(p, end) &&
               !starts_comment(p, end))
            p++;
        next.kind = TOKEN_WORD;
        next.text = span_between(next.text.ptr, p);
    }
    return next;
}

token token_first(span text) {
    return token_after((token){.text = {text.ptr, 0}, .line = 1}, text.ptr + text.len);
}

bool name_is_plain(span name) {
    for (size_t i = 0; i < name.len; i++) {
        uint8_t c = ascii_lower(name.ptr[i]);
        bool plain = c >= 0x80 ? !space_len(name.ptr + i, name.ptr + name.len)
                               : (c >= 'a' && c <= 'z') || ascii_is_digit(c) || c == '_';
        if (!plain)
            return false;
    }
    return name.len > 0;
}
