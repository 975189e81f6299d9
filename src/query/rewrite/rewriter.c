#include "query/rewrite/rewriter.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "query/sql_text.h"

enum { SHOWN_AROUND = 50, MAX_MESSAGE_BYTES = 700 };
enum { ANY_EXPRESSION_BYTES = 128 << 10, MAX_GROWTH = 32 };
static const size_t max_piece_bytes = 8 * MIB, max_spent_bytes = 128 * MIB;

void rewriter_free(rewriter *r) {
    arena_free(&r->memory);
}

static bool starts_character(uint8_t byte) {
    return (byte & 0xC0) != 0x80;
}

static int count_characters(span text, size_t from, size_t to) {
    int count = 0;
    for (size_t i = from; i < to; i++)
        count += starts_character(text.ptr[i]);
    return count;
}

static bool is_line_break(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

void error_add_place(error *err, span text, text_place at) {
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < at; i++) {
        bool is_half = text.ptr[i] == '\r' && i + 1 < text.len && text.ptr[i + 1] == '\n';
        if (is_line_break(text.ptr[i]) && !is_half) {
            line++;
            line_start = i + 1;
        }
    }
    size_t from = at - MIN(at - line_start, (size_t)SHOWN_AROUND), to = at;
    while (from < at && !starts_character(text.ptr[from]))
        from++;
    while (to < text.len && !is_line_break(text.ptr[to]) && to - at < SHOWN_AROUND)
        to++;
    while (to > at && to < text.len && !starts_character(text.ptr[to]))
        to--;
    size_t kept = MIN(strlen(err->text), (size_t)MAX_MESSAGE_BYTES);
    while (kept && !starts_character((uint8_t)err->text[kept]))
        kept--;
    buf message = {0};
    buf_printf(&message, "line %zu:%d: %.*s\n  ", line, count_characters(text, line_start, at) + 1,
               (int)kept, err->text);
    for (size_t i = from; i < to; i++)
        buf_add_byte(&message, text.ptr[i] < ' ' ? ' ' : text.ptr[i]);
    fail(err, err->code, "%s\n  %*s^", buf_text(&message), count_characters(text, from, at), "");
    buf_free(&message);
}

const char *refuse(rewriter *r, text_place at, const char *format, ...) {
    if (r->has_failed)
        return "";
    r->has_failed = true;
    r->err->code = ERR_INPUT;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(r->err->text, sizeof r->err->text, format, arguments);
    va_end(arguments);
    error_add_place(r->err, r->text, at);
    return "";
}

bool rewriter_descend(rewriter *r, text_place at) {
    r->current = at;
    if (r->depth >= MAX_QUERY_NESTING)
        refuse(r, at, "the query is nested more than %d levels deep", MAX_QUERY_NESTING);
    r->depth += !r->has_failed;
    return !r->has_failed;
}

static void refuse_size(rewriter *r, text_place at) {
    refuse(r, at, "the query is too complex: name the inner results in a WITH clause");
}

void rewriter_check_growth(rewriter *r, const char *expression, text_place at) {
    if (strlen(expression) > ANY_EXPRESSION_BYTES + MAX_GROWTH * r->text.len)
        refuse_size(r, at);
}

static const char *keep(rewriter *r, span text) {
    r->spent += text.len;
    if (text.len > max_piece_bytes || r->spent > max_spent_bytes)
        refuse_size(r, r->current);
    return r->has_failed ? "" : arena_text(&r->memory, text);
}

const char *sql_format(rewriter *r, const char *format, ...) {
    if (r->has_failed)
        return "";
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    const char *kept = keep(r, span_of(allocated(len < 0 ? NULL : text)));
    free(text);
    return kept;
}

const char *sql_keep(rewriter *r, buf *sql) {
    const char *kept = keep(r, span_of(buf_text(sql)));
    buf_free(sql);
    return kept;
}

const char *sql_name(rewriter *r, const char *name) {
    buf sql = {0};
    sql_add_name(&sql, name);
    return sql_keep(r, &sql);
}

const char *sql_string(rewriter *r, const char *text) {
    buf sql = {0};
    sql_add_string(&sql, text);
    return sql_keep(r, &sql);
}

const char *lower_case(rewriter *r, const char *text) {
    buf lower = {0};
    for (; *text; text++)
        buf_add_byte(&lower, ascii_lower((uint8_t)*text));
    return sql_keep(r, &lower);
}

void *rewriter_make_room(rewriter *r, void *array, size_t count, size_t element_size) {
    if (count & (count - 1))
        return array;
    r->spent += count * element_size;
    void *larger = arena_allocate(&r->memory, MAX(2 * count, 1) * element_size);
    return count ? memcpy(larger, array, count * element_size) : larger;
}
