#include "query/safe_try.h"

#include "query/sql_text.h"

/* Each level doubles the text. */
enum { MAX_NESTED_TRIES = 6 };

static int bracket_change(sql_token token) {
    if (token.kind != SQL_SYMBOL)
        return 0;
    return (strchr("([{", *token.text.ptr) != NULL) - (strchr(")]}", *token.text.ptr) != NULL);
}

/* Takes `(...)`, and gives what is inside; or takes nothing, and gives a NULL `ptr`. */
static span take_argument(span *sql) {
    span rest = *sql;
    if (!sql_token_is(sql_take_token(&rest), "("))
        return (span){0};
    const uint8_t *start = rest.ptr;
    int depth = 1;
    for (sql_token token; (token = sql_take_token(&rest)).kind != SQL_END;) {
        if ((depth += bracket_change(token)) == 0) {
            *sql = rest;
            return span_between(start, token.text.ptr);
        }
    }
    return (span){0};
}

static bool ends_column(span rest) {
    sql_token next = sql_take_token(&rest);
    return next.kind == SQL_END || sql_token_is(next, ",") || sql_token_is(next, "from") ||
           sql_token_is(next, "as");
}

static void rewrite(span sql, int nesting, buf *out) {
    static const char *const other_clauses[] = {"from", "where", "group", "order", "having"};
    const uint8_t *copied = sql.ptr;
    uint64_t lists_columns = 0; /* a bit for each open bracket; the lowest is the innermost */
    sql_token before = {SQL_END, SPAN("")};
    for (sql_token token; (token = sql_take_token(&sql)).kind != SQL_END; before = token) {
        int change = bracket_change(token);
        lists_columns = change > 0 ? lists_columns << 1 : lists_columns >> -change;
        lists_columns |= sql_token_is(token, "select");
        lists_columns &= ~(uint64_t)sql_token_is_among(token, other_clauses, COUNT(other_clauses));
        if (!sql_token_is(token, "try") || sql_token_is(before, ".") || nesting == MAX_NESTED_TRIES)
            continue;
        span argument = take_argument(&sql);
        if (!argument.ptr)
            continue;
        bool is_column = lists_columns & 1 && ends_column(sql) &&
                         (sql_token_is(before, "select") || sql_token_is(before, ","));
        buf inner = {0};
        rewrite(argument, nesting + 1, &inner);
        buf_add_span(out, span_between(copied, token.text.ptr));
        if (is_column)
            buf_printf(out, "%.*s(%s)", SPAN_ARG(token.text), buf_text(&inner));
        else
            buf_printf(out, SAFE_TRY("%s"), buf_text(&inner), buf_text(&inner));
        buf_free(&inner);
        copied = sql.ptr;
    }
    buf_add_span(out, span_between(copied, sql.ptr));
}

void sql_make_try_safe(buf *sql) {
    buf typed = *sql;
    *sql = (buf){0};
    rewrite(span_of(buf_text(&typed)), 0, sql);
    buf_free(&typed);
}
