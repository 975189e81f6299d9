#include "query/rewrite/translation.h"

#include <stdio.h>

#include "base/memory.h"
#include "query/rewrite/rewriter.h"
#include "query/sql_text.h"

/* DuckDB's errors name a line, so each part starts a new one. Parts are two lines apart, because a
 * statement may be run with a line of casts before it. The first part has no place, and is long: an
 * error inside a macro has an offset in the macro's definition, and must not seem to be elsewhere.
 */
enum { LINES_A_PART = 2, FIRST_PART_BYTES = 8192 };
static const text_place nowhere = UINT32_MAX;

#define MARK "/*@"
#define MARK_END MARK "*/"
#define NUMBER_SIGN "\xC2\xB7"

const char *sql_mark(rewriter *r, text_place at, const char *sql) {
    return sql_format(r, MARK "%u*/%s" MARK_END, at, sql);
}

static bool is_mark(const char *at, char quote) {
    return !quote && *at == '/' && strncmp(at, MARK, strlen(MARK)) == 0;
}

static const char *pass_mark(const char *at) {
    return strchr(at + 1, '/') + 1;
}

/* The quote that is open after this byte, or 0. */
static char quote_after(char quote, char byte) {
    if (quote)
        return byte == quote ? '\0' : quote;
    return byte == '\'' || byte == '"' ? byte : '\0';
}

const char *sql_unmark(rewriter *r, const char *sql) {
    buf out = {0};
    for (char quote = 0; *sql;) {
        if (is_mark(sql, quote)) {
            sql = pass_mark(sql);
        } else {
            quote = quote_after(quote, *sql);
            buf_add_byte(&out, (uint8_t)*sql++);
        }
    }
    return sql_keep(r, &out);
}

const char *sql_numbered_name(rewriter *r, const char *name, size_t number) {
    return sql_name(r, sql_format(r, "%s" NUMBER_SIGN "%zu", name, number));
}

bool sql_is_same(const char *a, const char *b) {
    for (span left = span_of(a), right = span_of(b);;) {
        sql_token one = sql_take_token(&left), other = sql_take_token(&right);
        if (!span_equal(one.text, other.text))
            return false;
        if (one.kind == SQL_END)
            return true;
    }
}

static void start_part(translation *t, text_place at, size_t *lines) {
    for (size_t end = (*lines / LINES_A_PART + 1) * LINES_A_PART; *lines < end; ++*lines)
        buf_add_byte(&t->sql, '\n');
    *PUSH(t->places, t->place_count) = at;
}

void translation_set(translation *t, const char *marked) {
    text_place *open = NULL;
    size_t depth = 0, lines = 0;
    *PUSH(open, depth) = nowhere;
    *PUSH(t->places, t->place_count) = nowhere;
    buf_printf(&t->sql, "%*s", FIRST_PART_BYTES, "");
    char quote = 0;
    bool has_moved = false;
    for (const char *at = marked; *at;) {
        if (is_mark(at, quote)) {
            at += strlen(MARK);
            if (*at == '*')
                depth -= depth > 1;
            else
                *PUSH(open, depth) = (text_place)strtoul(at, NULL, 10);
            at = pass_mark(at);
            has_moved = true;
            continue;
        }
        if (has_moved)
            start_part(t, open[depth - 1], &lines);
        has_moved = false;
        quote = quote_after(quote, *at);
        if ((*at == '\n' || (*at == '\r' && at[1] != '\n')) && ++lines % LINES_A_PART == 0)
            *PUSH(t->places, t->place_count) = open[depth - 1];
        buf_add_byte(&t->sql, (uint8_t)*at++);
    }
    free(open);
}

void translation_hide(error *err) {
    static const char *const tails[] = {"\n\nLINE ",
                                        "\nLINE ",
                                        "\n\tCandidate",
                                        "\nCandidate",
                                        " You might need to add explicit type casts",
                                        "\nEither add it to the GROUP BY",
                                        " when casting from source column",
                                        "\n\nUse \"SET "};
    for (size_t i = 0; i < COUNT(tails); i++) {
        char *tail = strstr(err->text, tails[i]);
        if (tail)
            *tail = '\0';
    }
    static const char *const heads[] = {"Binder Error: ", "Invalid Input Error: "};
    for (size_t i = 0; i < COUNT(heads); i++)
        while (span_starts_with(span_of(err->text), span_of(heads[i])))
            memmove(err->text, err->text + strlen(heads[i]),
                    strlen(err->text) - strlen(heads[i]) + 1);
    for (char *at = err->text; (at = strstr(at, NUMBER_SIGN));) {
        char *digits = at + strlen(NUMBER_SIGN), *end = digits + strspn(digits, "0123456789");
        if (end > digits)
            memmove(at, end, strlen(end) + 1);
        else
            at = end;
    }
}

bool translation_locate(const translation *t, const error *err, text_place *at) {
    const char *line = strstr(err->text, "\nLINE ");
    size_t part = line ? (strtoul(line + strlen("\nLINE "), NULL, 10) - 1) / LINES_A_PART : 0;
    bool is_found = part < t->place_count && t->places[part] != nowhere;
    *at = is_found ? t->places[part] : *at;
    return is_found;
}

void translation_suspect(translation *t, text_place at, const char *words) {
    *PUSH(t->suspects, t->suspect_count) = (suspect){at, text_copy(words)};
}

/* Sets `at`, if the message fits one place alone. */
static bool find_culprit(const translation *t, const error *err, text_place *at) {
    const suspect *found = NULL;
    for (const suspect *s = t->suspects; s && s < t->suspects + t->suspect_count; s++) {
        if (!strstr(err->text, s->words))
            continue;
        if (found && found->at != s->at)
            return false;
        found = s;
    }
    *at = found ? found->at : *at;
    return found;
}

void translation_explain(const translation *t, span original, error *err) {
    text_place at = 0;
    bool has_place = translation_locate(t, err, &at);
    translation_hide(err);
    if (find_culprit(t, err, &at) || has_place)
        error_add_place(err, original, at);
}

void translation_free(translation *t) {
    buf_free(&t->sql);
    free(t->places);
    for (size_t i = 0; i < t->suspect_count; i++)
        free(t->suspects[i].words);
    free(t->suspects);
    *t = (translation){0};
}
