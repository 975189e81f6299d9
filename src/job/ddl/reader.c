#include "job/ddl/reader.h"

#include <stdlib.h>

enum { SHOWN_BYTES = 60 };

static bool starts(const uint8_t *p, const uint8_t *end, const char *text) {
    return span_starts_with(span_between(p, end), span_of(text));
}

/* Definitions are pasted from web pages, which have no-break spaces. */
static size_t space_len(const uint8_t *p, const uint8_t *end) {
    if (starts(p, end, "\xC2\xA0"))
        return 2;
    return starts(p, end, "\xEF\xBB\xBF") ? 3 : *p == ' ' || (*p >= '\t' && *p <= '\r');
}

static bool is_word_at(const uint8_t *p, const uint8_t *end) {
    return p < end && ((uint8_t)(ascii_lower(*p) - 'a') < 26 || ascii_is_digit(*p) || *p == '_' ||
                       (*p >= 0x80 && !space_len(p, end)));
}

static const uint8_t *pass_blanks(const uint8_t *p, const uint8_t *end) {
    while (p < end) {
        const uint8_t *closing =
            starts(p, end, "/*") ? memmem(p + 2, (size_t)(end - p) - 2, "*/", 2) : NULL;
        if (closing)
            p = closing + 2;
        else if (starts(p, end, "--"))
            while (p < end && *p != '\n' && *p != '\r')
                p++;
        else if (space_len(p, end))
            p += space_len(p, end);
        else
            break;
    }
    return p;
}

static const uint8_t *pass_quoted(const uint8_t *p, const uint8_t *end) {
    for (uint8_t quote = *p++; p < end; p++) {
        if (p + 1 < end && ((*p == '\\' && quote != '`') || (*p == quote && p[1] == quote)))
            p++;
        else if (*p == quote)
            return p + 1;
    }
    return NULL;
}

void ddl_advance(ddl_reader *r) {
    const uint8_t *end = r->text.ptr + r->text.len;
    const uint8_t *start = pass_blanks(r->token.ptr + r->token.len, end), *after = start;
    if (start == end) {
        r->kind = DDL_END;
    } else if (*start == '`' || *start == '"' || *start == '\'' || starts(start, end, "/*")) {
        const uint8_t *closed = *start == '/' ? NULL : pass_quoted(start, end);
        r->kind = closed ? DDL_QUOTED : DDL_UNFINISHED;
        after = closed ? closed : end;
    } else {
        r->kind = is_word_at(after++, end) ? DDL_WORD : DDL_SIGN;
        while (r->kind == DDL_WORD && is_word_at(after, end))
            after++;
    }
    r->token = span_between(start, after);
}

ddl_reader ddl_reader_start(span text, error *err) {
    if (!text.len)
        text = SPAN("");
    ddl_reader r = {.text = text, .token = {text.ptr, 0}, .err = err};
    ddl_advance(&r);
    return r;
}

bool ddl_take(ddl_reader *r, const char *phrase) {
    ddl_reader ahead = *r;
    while (*phrase) {
        span word = {(const uint8_t *)phrase, strcspn(phrase, " ")};
        if (!span_equal_fold(ahead.token, word))
            return false;
        ddl_advance(&ahead);
        phrase += word.len + (phrase[word.len] == ' ');
    }
    *r = ahead;
    return true;
}

bool ddl_is_at(const ddl_reader *r, const char *phrase) {
    ddl_reader ahead = *r;
    return ddl_take(&ahead, phrase);
}

bool ddl_expect(ddl_reader *r, const char *phrase) {
    return ddl_take(r, phrase) ||
           ddl_expected(r, phrase[1] ? phrase : (char[]){'\'', *phrase, '\'', 0});
}

bool ddl_place_error(const ddl_reader *r) {
    size_t line = 1, place = 1;
    for (const uint8_t *p = r->text.ptr; p < r->token.ptr; p++) {
        line += *p == '\n';
        place = *p == '\n' ? 1 : place + ((*p & 0xC0) != 0x80);
    }
    r->err->code = ERR_INPUT;
    return wrap(r->err, "line %zu:%zu", line, place);
}

bool ddl_expected(const ddl_reader *r, const char *what) {
    span shown = {r->token.ptr, 0};
    while (shown.len < r->token.len && shown.ptr[shown.len] >= ' ' &&
           (shown.len < SHOWN_BYTES || (shown.ptr[shown.len] & 0xC0) == 0x80))
        shown.len++;
    if (r->kind == DDL_END)
        fail(r->err, ERR_INPUT, "expected %s, but the statement ends", what);
    else if (r->kind == DDL_UNFINISHED)
        fail(r->err, ERR_INPUT, "%.*s is not closed", SPAN_ARG(shown));
    else if (!shown.len)
        fail(r->err, ERR_INPUT, "expected %s, but found a control character", what);
    else
        fail(r->err, ERR_INPUT, "expected %s, but found %.*s", what, SPAN_ARG(shown));
    return ddl_place_error(r);
}

/* Takes `count` digits of a base from the start of `*rest`, if they are there. */
static bool take_digits(span *rest, size_t count, int base, unsigned *value) {
    char digits[8] = {0};
    memcpy(digits, rest->ptr, MIN(count, rest->len));
    if (strspn(digits, base == 8 ? "01234567" : "0123456789abcdefABCDEF") != count)
        return false;
    *value = (unsigned)strtoul(digits, NULL, base);
    *rest = (span){rest->ptr + count, rest->len - count};
    return true;
}

static void add_character(buf *out, unsigned code) {
    if (code >= 0x800)
        buf_add_byte(out, (uint8_t)(0xE0 | code >> 12));
    if (code >= 0x80)
        buf_add_byte(out, (uint8_t)(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6));
    buf_add_byte(out, (uint8_t)(code >= 0x80 ? 0x80 | (code & 0x3F) : code));
}

/* `*rest` is what follows a backslash. */
static void take_escape(span *rest, buf *out) {
    static const char letters[] = "btnrZ0", meanings[] = "\b\t\n\r\x1A";
    uint8_t first = *rest->ptr;
    span after = {rest->ptr + 1, rest->len - 1};
    unsigned code;
    if (take_digits(rest, 3, 8, &code)) {
        add_character(out, code);
        return;
    }
    const char *letter = first ? strchr(letters, first) : NULL;
    if (first == 'u' && take_digits(&after, 4, 16, &code))
        add_character(out, code);
    else
        buf_add_byte(out, letter ? (uint8_t)meanings[letter - letters] : first);
    *rest = after;
}

static void unquote(span token, buf *out) {
    uint8_t quote = *token.ptr;
    for (span rest = {token.ptr + 1, token.len - 2}; rest.len;) {
        uint8_t c = *rest.ptr;
        size_t taken = c == quote ? 2 : 1;
        rest = (span){rest.ptr + taken, rest.len - taken};
        if (c == '\\' && quote != '`')
            take_escape(&rest, out);
        else
            buf_add_byte(out, c);
    }
}

/* Frees the text, and moves on. */
static json_t *finish_text(ddl_reader *r, buf *text) {
    const char *bytes = buf_text(text);
    json_t *string = strlen(bytes) == text->len ? json_string(bytes) : NULL;
    buf_free(text);
    if (string) {
        ddl_advance(r);
    } else {
        fail(r->err, ERR_INPUT, "this must be UTF-8 text, without a zero byte");
        ddl_place_error(r);
    }
    return string;
}

bool ddl_is_at_string(const ddl_reader *r) {
    return r->kind == DDL_QUOTED && *r->token.ptr != '`';
}

json_t *ddl_read_name(ddl_reader *r) {
    buf text = {0};
    if (r->kind == DDL_WORD)
        buf_add_span(&text, r->token);
    else if (r->kind == DDL_QUOTED && *r->token.ptr != '\'')
        unquote(r->token, &text);
    if (!text.len) {
        ddl_expected(r, "a name");
        return NULL;
    }
    for (size_t i = 0; i < text.len; i++)
        text.ptr[i] = ascii_lower(text.ptr[i]);
    return finish_text(r, &text);
}

json_t *ddl_read_string(ddl_reader *r) {
    if (!ddl_is_at_string(r)) {
        ddl_expected(r, "a string");
        return NULL;
    }
    buf text = {0};
    unquote(r->token, &text);
    return finish_text(r, &text);
}

json_t *ddl_read_value(ddl_reader *r) {
    ddl_reader ahead = *r;
    if ((ddl_take(&ahead, "DATE") || ddl_take(&ahead, "TIMESTAMP")) && ddl_is_at_string(&ahead))
        *r = ahead;
    if (ddl_is_at_string(r))
        return ddl_read_string(r);
    bool is_negative = ddl_take(r, "-");
    if (r->kind != DDL_WORD ||
        !(ascii_is_digit(*r->token.ptr) || ddl_is_at(r, "true") || ddl_is_at(r, "false"))) {
        ddl_expected(r, "a string or a number");
        return NULL;
    }
    buf text = {0};
    buf_add_text(&text, is_negative ? "-" : "");
    for (size_t i = 0; i < r->token.len; i++)
        buf_add_byte(&text, ascii_lower(r->token.ptr[i]));
    ahead = *r;
    ddl_advance(&ahead);
    if (ddl_take(&ahead, ".") && ahead.kind == DDL_WORD) {
        *r = ahead;
        buf_printf(&text, ".%.*s", SPAN_ARG(r->token));
    }
    return finish_text(r, &text);
}

void ddl_add_name(buf *out, const char *name) {
    buf_add_byte(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            buf_add_byte(out, '`');
        buf_add_byte(out, (uint8_t)*name);
    }
    buf_add_byte(out, '`');
}

/* Hive's own client ends a statement at any `;`. */
void ddl_add_string(buf *out, const char *text) {
    buf_add_byte(out, '\'');
    for (; *text; text++) {
        if (*text == '\t' || *text == '\n')
            buf_add_text(out, *text == '\t' ? "\\t" : "\\n");
        else if (*text == '\\' || *text == '\'')
            buf_printf(out, "\\%c", *text);
        else if ((uint8_t)*text < ' ' || *text == ';')
            buf_printf(out, "\\u%04X", (unsigned)*text);
        else
            buf_add_byte(out, (uint8_t)*text);
    }
    buf_add_byte(out, '\'');
}
