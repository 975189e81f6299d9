#include "server/aws/athena/statement.h"

#include <regex.h>

#include "base/memory.h"
#include "query/sql_text.h"

#define BLANKS " \t\r\n\f"

/* Where `text` next ends, or else `end`. */
static const uint8_t *pass_beyond(const uint8_t *p, const uint8_t *end, const char *text) {
    const uint8_t *found = memmem(p, (size_t)(end - p), text, strlen(text));
    return found ? found + strlen(text) : end;
}

static bool is_word_byte(uint8_t c) {
    return (uint8_t)(ascii_lower(c) - 'a') < 26 || ascii_is_digit(c) || c == '_';
}

/* Takes a word, a quoted text or one other byte; nothing at the end. Unlike sql_take_token it keeps
 * to Athena's rules, which decide where a `?` is one: comments do not nest, and nothing escapes a
 * quote. A doubled quote gives two pieces, which does no harm here. */
static span take_piece(span *rest) {
    const uint8_t *p = rest->ptr, *end = p + rest->len;
    while (p < end) {
        if (span_starts_with(span_between(p, end), SPAN("/*")))
            p = pass_beyond(p + 2, end, "*/");
        else if (span_starts_with(span_between(p, end), SPAN("--")))
            while (p < end && *p != '\n' && *p != '\r')
                p++;
        else if (strchr(BLANKS, *p))
            p++;
        else
            break;
    }
    const uint8_t *after = p + (p < end);
    if (p < end && strchr("'\"`", *p))
        after = pass_beyond(after, end, (char[]){(char)*p, 0});
    while (after < end && is_word_byte(*p) && is_word_byte(*after))
        after++;
    *rest = span_between(after, end);
    return span_between(p, after);
}

static bool piece_is(span piece, const char *text) {
    return span_equal_fold(piece, span_of(text));
}

/* Takes the words of `phrase` if they all come next. */
static bool take_phrase(span *sql, const char *phrase) {
    span rest = *sql, words = span_of(phrase);
    for (span word; (word = take_piece(&words)).len;)
        if (!span_equal_fold(take_piece(&rest), word))
            return false;
    *sql = rest;
    return true;
}

static bool has_word(span sql, const char *word) {
    for (span piece; (piece = take_piece(&sql)).len;)
        if (piece_is(piece, word))
            return true;
    return false;
}

statement_class statement_classify(span sql) {
    static const struct {
        const char *phrase;
        statement_class class;
    } known[] = {
        {"EXPLAIN", {"DML", "EXPLAIN", GIVES_ROWS, true}},
        {"INSERT", {"DML", "INSERT", GIVES_FILES, true}},
        {"CREATE DATABASE", {"DDL", "CREATE_DATABASE", GIVES_NOTHING}},
        {"CREATE SCHEMA", {"DDL", "CREATE_DATABASE", GIVES_NOTHING}},
        {"CREATE VIEW", {"DDL", "CREATE_VIEW", GIVES_NOTHING}},
        {"CREATE OR REPLACE VIEW", {"DDL", "CREATE_VIEW", GIVES_NOTHING}},
        {"CREATE", {"DDL", "CREATE_TABLE", GIVES_NOTHING}},
        {"DROP TABLE", {"DDL", "DROP_TABLE", GIVES_NOTHING}},
        {"DROP VIEW", {"DDL", "DROP_VIEW", GIVES_NOTHING}},
        {"DROP", {"DDL", "DROP_DATABASE", GIVES_NOTHING}},
        {"ALTER", {"DDL", "ALTER_TABLE", GIVES_NOTHING}},
        {"MSCK", {"DDL", "MSCK_REPAIR", GIVES_NOTHING}},
        {"PREPARE", {"UTILITY", "PREPARE", GIVES_NOTHING}},
        {"DEALLOCATE", {"UTILITY", "DEALLOCATE", GIVES_NOTHING}},
        {"DESCRIBE", {"UTILITY", "DESCRIBE_TABLE", GIVES_LINES}},
        {"DESC", {"UTILITY", "DESCRIBE_TABLE", GIVES_LINES}},
        {"SHOW DATABASES", {"UTILITY", "SHOW_DATABASES", GIVES_LINES}},
        {"SHOW SCHEMAS", {"UTILITY", "SHOW_DATABASES", GIVES_LINES}},
        {"SHOW TABLES", {"UTILITY", "SHOW_TABLES", GIVES_LINES}},
        {"SHOW COLUMNS", {"UTILITY", "SHOW_COLUMNS", GIVES_LINES}},
        {"SHOW PARTITIONS", {"UTILITY", "SHOW_PARTITIONS", GIVES_LINES}},
        {"SHOW CREATE TABLE", {"UTILITY", "SHOW_CREATE_TABLE", GIVES_LINES}},
        {"SHOW", {"UTILITY", "SHOW", GIVES_LINES}},
    };
    span rest = sql;
    if (take_phrase(&rest, "CREATE TABLE") && has_word(rest, "AS") &&
        (has_word(rest, "SELECT") || has_word(rest, "VALUES") || has_word(rest, "TABLE")))
        return (statement_class){"DDL", "CREATE_TABLE_AS_SELECT", GIVES_FILES, true};
    for (size_t i = 0; i < COUNT(known); i++)
        if (take_phrase(&sql, known[i].phrase))
            return known[i].class;
    return (statement_class){"DML", "SELECT", GIVES_ROWS, true};
}

static span without_blanks(span text) {
    while (text.len && strchr(BLANKS, text.ptr[text.len - 1]))
        text.len--;
    while (text.len && strchr(BLANKS, text.ptr[0]))
        text.ptr++, text.len--;
    return text;
}

span statement_trim(span sql) {
    span last = {0}, rest = sql;
    for (span piece; (piece = take_piece(&rest)).len;)
        last = piece;
    /* After \' in a string of Hive's DDL, the last piece is an open quote that ends in the `;`. */
    last = without_blanks(last);
    if (last.len && last.ptr[last.len - 1] == ';')
        sql = span_between(sql.ptr, last.ptr + last.len - 1);
    return sql;
}

#define NUMBER "[+-]?([0-9]+\\.?[0-9]*|\\.[0-9]+)(e[+-]?[0-9]+)?"
#define STRING "'([^']|'')*'"
#define TYPED "(x|(date|time|timestamp|decimal|real|double|bigint|varchar|json|uuid) *)" STRING
#define INTERVAL "interval *" STRING " *(year|month|day|hour|minute|second)"
#define SCALAR "(" NUMBER "|" STRING "|" TYPED "|" INTERVAL "|true|false|null)"
#define CAST "cast *\\( *" SCALAR " +as +[a-z]+ *(\\([0-9, ]+\\) *)?\\)"
#define ARRAY "array *\\[ *(" SCALAR " *(, *" SCALAR " *)*)?]"

static regex_t literal_pattern(void) {
    regex_t pattern;
    if (regcomp(&pattern, "^(" SCALAR "|" CAST "|" ARRAY ")$",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        allocated(NULL);
    return pattern;
}

/* In ORDER BY and GROUP BY a bare integer would name a column, and a sum does not. */
static void add_parameter(const regex_t *literal, const char *given, bool may_be_ordinal,
                          buf *out) {
    char *text = text_from_span(without_blanks(span_of(given)));
    buf_add_byte(out, ' ');
    if (regexec(literal, text, 0, NULL, 0) != 0)
        sql_add_string(out, given);
    else if (may_be_ordinal && !text[strspn(text, "+-0123456789")])
        buf_printf(out, "(%s + 0)", text);
    else
        buf_add_text(out, text);
    buf_add_byte(out, ' ');
    free(text);
}

bool statement_bind(span sql, const json_t *parameters, buf *out, error *err) {
    size_t marks = 0, given = json_array_size(parameters);
    regex_t literal = given ? literal_pattern() : (regex_t){0};
    const uint8_t *copied = sql.ptr, *end = sql.ptr + sql.len;
    bool is_after_by = false, starts_item = false;
    for (span piece; (piece = take_piece(&sql)).len;) {
        if (piece_is(piece, "?") && marks++ < given) {
            buf_add_span(out, span_between(copied, piece.ptr));
            add_parameter(&literal, json_string_value(json_array_get(parameters, marks - 1)),
                          is_after_by && starts_item, out);
            copied = piece.ptr + 1;
        }
        is_after_by |= piece_is(piece, "BY");
        starts_item = piece_is(piece, "BY") || piece_is(piece, ",") || piece_is(piece, "(");
    }
    buf_add_span(out, span_between(copied, end));
    if (given)
        regfree(&literal);
    return marks == given ||
           fail(err, ERR_USAGE, "Incorrect number of parameters: expected %zu but found %zu", marks,
                given);
}

static bool take_name(span *sql, char **name, error *err) {
    span piece = take_piece(sql);
    if (piece.len > 2 && piece.ptr[0] == '"')
        piece = (span){piece.ptr + 1, piece.len - 2};
    *name = text_from_span(piece);
    return (piece.len && is_word_byte(piece.ptr[0])) ||
           fail(err, ERR_USAGE, "the name of a prepared statement is missing");
}

/* Splits the list after USING at the commas that no bracket holds. */
static bool read_values(span sql, json_t *values, error *err) {
    regex_t literal = literal_pattern();
    bool ok = true;
    for (bool has_more = true; ok && has_more;) {
        span piece = take_piece(&sql);
        const uint8_t *start = piece.ptr, *end = start;
        for (int depth = 0; piece.len && (depth || *piece.ptr != ','); piece = take_piece(&sql)) {
            depth += !!strchr("([", *piece.ptr) - !!strchr(")]", *piece.ptr);
            end = piece.ptr + piece.len;
        }
        has_more = piece.len;
        char *text = text_from_span(span_between(start, end));
        ok = (regexec(&literal, text, 0, NULL, 0) == 0 &&
              json_array_append_new(values, json_string(text)) == 0) ||
             fail(err, ERR_USAGE, "value %zu after USING is not a literal",
                  json_array_size(values) + 1);
        free(text);
    }
    regfree(&literal);
    return ok;
}

bool naming_statement_read(span sql, naming_statement *out, error *err) {
    *out = (naming_statement){take_phrase(&sql, "PREPARE")              ? NAMES_PREPARE
                              : take_phrase(&sql, "EXECUTE")            ? NAMES_EXECUTE
                              : take_phrase(&sql, "DEALLOCATE PREPARE") ? NAMES_DEALLOCATE
                                                                        : NAMES_NONE};
    if (!out->verb)
        return true;
    if (!take_name(&sql, &out->name, err))
        return false;
    if (out->verb == NAMES_PREPARE) {
        bool has_from = take_phrase(&sql, "FROM");
        out->sql = without_blanks(sql);
        return (has_from && out->sql.len) ||
               fail(err, ERR_USAGE, "write PREPARE name FROM statement");
    }
    if (out->verb == NAMES_EXECUTE && take_phrase(&sql, "USING"))
        return read_values(sql, out->values = allocated(json_array()), err);
    return !take_piece(&sql).len ||
           fail(err, ERR_USAGE,
                "write EXECUTE name [USING literal, ...] or DEALLOCATE PREPARE name");
}

void naming_statement_free(naming_statement *n) {
    free(n->name);
    json_decref(n->values);
}
