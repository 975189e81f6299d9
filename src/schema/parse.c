#include <jansson.h>

#include "base/memory.h"
#include "base/suggest.h"
#include "schema/builtin.h"
#include "schema/naming.h"
#include "schema/text.h"
#include "schema/tokens.h"

typedef struct {
    token now;
    const uint8_t *end;
    error *err;
} parser;

/* What Hive's types are called elsewhere. A phrase comes before any word that it starts with. */
static const struct {
    const char *phrase;
    type_kind kind;
} synonyms[] = {
    {"varchar", TYPE_STRING},
    {"char", TYPE_STRING},
    {"character varying", TYPE_STRING},
    {"character", TYPE_STRING},
    {"text", TYPE_STRING},
    {"json", TYPE_STRING},
    {"uuid", TYPE_STRING},
    {"bool", TYPE_BOOLEAN},
    {"byte", TYPE_TINYINT},
    {"short", TYPE_SMALLINT},
    {"int16", TYPE_SMALLINT},
    {"integer", TYPE_INT},
    {"int32", TYPE_INT},
    {"long", TYPE_BIGINT},
    {"int64", TYPE_BIGINT},
    {"real", TYPE_FLOAT},
    {"float32", TYPE_FLOAT},
    {"double precision", TYPE_DOUBLE},
    {"float64", TYPE_DOUBLE},
    {"numeric", TYPE_DECIMAL},
    {"varbinary", TYPE_BINARY},
    {"bytes", TYPE_BINARY},
    {"blob", TYPE_BINARY},
    {"datetime", TYPE_TIMESTAMP},
    {"timestamptz", TYPE_TIMESTAMP},
    {"list", TYPE_ARRAY},
    {"row", TYPE_STRUCT},
};

enum { SHOWN_BYTES = 60 };

static void advance(parser *p) {
    p->now = token_after(p->now, p->end);
}

static bool at_sign(const parser *p, char sign) {
    return p->now.kind == TOKEN_SIGN && p->now.text.ptr[0] == (uint8_t)sign;
}

static bool take_sign(parser *p, char sign) {
    bool found = at_sign(p, sign);
    if (found)
        advance(p);
    return found;
}

/* The words must share a line, because a word on the next one may be the next column's name. */
static bool take_phrase(parser *p, const char *phrase) {
    token t = p->now;
    while (*phrase) {
        span word = {(const uint8_t *)phrase, strcspn(phrase, " ")};
        if (t.kind != TOKEN_WORD || t.line != p->now.line || !span_equal_fold(t.text, word))
            return false;
        t = token_after(t, p->end);
        phrase += word.len + (phrase[word.len] == ' ');
    }
    p->now = t;
    return true;
}

/* `from` and `comment` are also good column names, but a column's type is never quoted. */
static bool take_word_before_quote(parser *p, const char *word) {
    return token_after(p->now, p->end).kind >= TOKEN_QUOTED && take_phrase(p, word);
}

/* The start of the token, for a message. */
static span shown(token t) {
    size_t len = 0;
    while (len < t.text.len && t.text.ptr[len] >= ' ' &&
           (len < SHOWN_BYTES || (t.text.ptr[len] & 0xC0) == 0x80))
        len++;
    return (span){t.text.ptr, len};
}

static bool expected(const parser *p, const char *what) {
    if (p->now.kind == TOKEN_END)
        return fail(p->err, ERR_USAGE, "expected %s, but the text ends", what);
    if (p->now.kind == TOKEN_UNCLOSED)
        return fail(p->err, ERR_USAGE, "the quote in %.*s is not closed", SPAN_ARG(shown(p->now)));
    if (!shown(p->now).len)
        return fail(p->err, ERR_USAGE, "expected %s, but found a control character", what);
    return fail(p->err, ERR_USAGE, "expected %s, but found '%.*s'", what, SPAN_ARG(shown(p->now)));
}

static bool expect_sign(parser *p, char sign) {
    return take_sign(p, sign) || expected(p, (char[]){'\'', sign, '\'', 0});
}

static bool unknown_type(const parser *p) {
    char *typed = text_from_span(shown(p->now));
    suggestion nearest = {.typed = typed};
    for (int kind = 0; kind <= TYPE_STRUCT; kind++)
        suggest_offer(&nearest, type_name((type_kind)kind));
    for (size_t i = 0; i < COUNT(synonyms); i++)
        suggest_offer(&nearest, synonyms[i].phrase);
    free(typed);
    if (nearest.best)
        return fail(p->err, ERR_USAGE, "unknown type '%.*s': did you mean %s?",
                    SPAN_ARG(shown(p->now)), nearest.best);
    return fail(p->err, ERR_USAGE,
                "unknown type '%.*s': the types are string, boolean, tinyint, smallint, int, "
                "bigint, float, double, decimal, binary, date, timestamp, array, map and struct",
                SPAN_ARG(shown(p->now)));
}

static bool parse_kind(parser *p, type_kind *kind) {
    if (p->now.kind != TOKEN_WORD)
        return expected(p, "a type");
    for (size_t i = 0; i < COUNT(synonyms); i++) {
        *kind = synonyms[i].kind;
        if (take_phrase(p, synonyms[i].phrase))
            return true;
    }
    for (int i = 0; i <= TYPE_STRUCT; i++) {
        *kind = (type_kind)i;
        if (take_phrase(p, type_name(*kind)))
            return true;
    }
    return unknown_type(p);
}

static bool parse_number(parser *p, unsigned *value) {
    span digits = p->now.text;
    *value = 0;
    if (p->now.kind != TOKEN_WORD || digits.len > 9)
        return expected(p, "a number");
    for (size_t i = 0; i < digits.len; i++) {
        if (!ascii_is_digit(digits.ptr[i]))
            return expected(p, "a number");
        *value = *value * 10 + digits.ptr[i] - '0';
    }
    advance(p);
    return true;
}

static bool parse_decimal(parser *p, field *f) {
    unsigned precision = 10, scale = 0;
    if (take_sign(p, '(')) {
        if (!parse_number(p, &precision) || (take_sign(p, ',') && !parse_number(p, &scale)))
            return false;
        if (precision < 1 || precision > MAX_DECIMAL_PRECISION || scale > precision)
            return fail(p->err, ERR_USAGE,
                        "decimal(%u,%u): the precision must be 1 to %d, and the scale no more than "
                        "the precision",
                        precision, scale, MAX_DECIMAL_PRECISION);
        if (!expect_sign(p, ')'))
            return false;
    }
    f->precision = (uint8_t)precision;
    f->scale = (uint8_t)scale;
    return true;
}

/* The size in varchar(20), int(11) or timestamp(3) is not kept: values are never cut to it. */
static bool skip_size(parser *p) {
    unsigned size;
    return !take_sign(p, '(') ||
           ((take_phrase(p, "max") || parse_number(p, &size)) && expect_sign(p, ')'));
}

static bool parse_type(parser *p, field *f, int depth);
static bool parse_fields(parser *p, field *parent, char closer, int depth);

static bool parse_map(parser *p, field *map, int depth) {
    field *key = field_add(map, "key", TYPE_STRING);
    if (!parse_type(p, key, depth))
        return false;
    if (type_is_nested(key->kind))
        return fail(p->err, ERR_USAGE, "a map's key cannot be of type %s", type_name(key->kind));
    return expect_sign(p, ',') && parse_type(p, field_add(map, "value", TYPE_STRING), depth);
}

/* `depth` counts the containers around the type, of which the record is the first. */
static bool parse_type(parser *p, field *f, int depth) {
    if (!parse_kind(p, &f->kind))
        return false;
    if (f->kind == TYPE_DECIMAL)
        return parse_decimal(p, f);
    if (!type_is_nested(f->kind)) {
        if (!skip_size(p))
            return false;
        if (f->kind == TYPE_TIMESTAMP && !take_phrase(p, "with time zone"))
            take_phrase(p, "without time zone");
        for (epoch_unit u = EPOCH_SECONDS; f->kind == TYPE_TIMESTAMP && u <= EPOCH_NANOS; u++)
            if (!f->epoch && take_phrase(p, epoch_phrase(u)))
                f->epoch = u;
        return true;
    }

    if (depth >= MAX_DEPTH)
        return fail(p->err, ERR_USAGE, "types are nested more than %d levels deep", MAX_DEPTH);
    char closer = take_sign(p, '(') ? ')' : '>';
    if (closer == '>' && !expect_sign(p, '<'))
        return false;
    if (f->kind == TYPE_STRUCT && at_sign(p, closer))
        return fail(p->err, ERR_USAGE, "a struct needs at least one field");
    bool ok = f->kind == TYPE_STRUCT ? parse_fields(p, f, closer, depth + 1)
              : f->kind == TYPE_MAP
                  ? parse_map(p, f, depth + 1)
                  : parse_type(p, field_add(f, "element", TYPE_STRING), depth + 1);
    return ok && expect_sign(p, closer);
}

/* What the quoted token says. Between double quotes, JSON's escapes hold. */
static bool unquote(const parser *p, buf *out) {
    span text = p->now.text;
    uint8_t quote = text.ptr[0];
    if (quote == '"')
        buf_add_byte(out, '"');
    for (size_t i = 1; i + 1 < text.len; i++) {
        bool doubled = text.ptr[i] == quote, escaped = text.ptr[i] == '\\' && quote != '`';
        if (quote == '"' && (doubled || escaped))
            buf_add_byte(out, '\\');
        i += doubled || escaped;
        buf_add_byte(out, text.ptr[i]);
    }
    if (quote != '"')
        return true;
    buf_add_byte(out, '"');
    json_t *string =
        json_loadb((const char *)out->ptr, out->len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!string)
        return fail(p->err, ERR_USAGE, "%.*s is not a valid JSON string", SPAN_ARG(shown(p->now)));
    out->len = 0;
    buf_add(out, json_string_value(string), json_string_length(string));
    json_decref(string);
    return true;
}

/* A name or a key, bare or quoted. */
static bool parse_label(parser *p, char **label, size_t *len) {
    if (p->now.kind != TOKEN_WORD && p->now.kind != TOKEN_QUOTED)
        return expected(p, "a name");
    buf text = {0};
    bool ok = true;
    if (p->now.kind == TOKEN_WORD)
        buf_add_span(&text, p->now.text);
    else
        ok = unquote(p, &text);
    json_t *checked = json_stringn(buf_text(&text), text.len);
    ok = ok && (checked || fail(p->err, ERR_USAGE, "a name is not UTF-8: save the text as UTF-8"));
    json_decref(checked);
    *label = text_from_span(buf_span(&text));
    *len = text.len;
    buf_free(&text);
    if (ok)
        advance(p);
    return ok;
}

static bool parse_attributes(parser *p, field *f) {
    for (;;) {
        if (!f->key && take_word_before_quote(p, "from")) {
            if (!parse_label(p, &f->key, &f->key_len))
                return false;
        } else if (take_word_before_quote(p, "comment")) {
            if (p->now.kind != TOKEN_QUOTED)
                return expected(p, "a comment");
            advance(p);
        } else if (!take_phrase(p, "not null")) {
            return true;
        }
    }
}

static bool parse_field(parser *p, field *f, int depth) {
    size_t name_len = 0;
    if (!parse_label(p, &f->name, &name_len))
        return false;
    if (strlen(f->name) != name_len)
        return fail(p->err, ERR_USAGE, "a name cannot hold a NUL; the key after `from` can");
    take_sign(p, ':');
    if (p->now.kind == TOKEN_END || p->now.kind == TOKEN_SIGN)
        return fail(p->err, ERR_USAGE, "'%.80s' has no type", f->name);
    return parse_type(p, f, depth) && parse_attributes(p, f);
}

static bool at_last_field(const parser *p, char closer) {
    return p->now.kind == TOKEN_END || at_sign(p, closer) || at_sign(p, ';');
}

static bool parse_fields(parser *p, field *parent, char closer, int depth) {
    siblings taken = {0};
    bool ok = true;
    while (ok && !at_last_field(p, closer)) {
        token name = p->now;
        field *f = field_add(parent, NULL, TYPE_STRING);
        ok = parse_field(p, f, depth);
        if (ok && !siblings_admit(&taken, f, p->err)) {
            p->now = name;
            ok = false;
        }
        if (ok && !take_sign(p, ',') && !p->now.starts_line && !at_last_field(p, closer))
            ok = expected(p, "a comma or a new line");
    }
    siblings_free(&taken);
    return ok;
}

static parser parser_start(span text, error *err) {
    if (!text.len)
        text = SPAN("");
    return (parser){token_first(text), text.ptr + text.len, err};
}

static bool parser_finish(const parser *p, bool ok, field *out) {
    if (ok && (p->now.kind == TOKEN_END || expected(p, "nothing more")))
        return true;
    field_free(out);
    return wrap(p->err, "line %zu", p->now.line);
}

/* Takes the name of a built-in schema that stands alone or before a comma, and gives its text. */
static const char *take_builtin(parser *p) {
    parser after = *p;
    advance(&after);
    if (p->now.kind != TOKEN_WORD || (after.now.kind != TOKEN_END && !take_sign(&after, ',')))
        return NULL;
    char *name = text_from_span(p->now.text);
    const char *text = builtin_schema_text(name);
    free(name);
    if (text)
        *p = after;
    return text;
}

/* Each of the changes' fields takes the place of the one with its key, or comes last. Where both
 * are structs, arrays or maps, that goes on inside. */
static bool change_fields(field *base, const field *changes, error *err) {
    size_t base_count = base->child_count;
    for (size_t k = 0; k < changes->child_count; k++) {
        const field *change = &changes->children[k];
        size_t i = 0;
        while (i < base_count && !span_equal_fold(field_key(&base->children[i]), field_key(change)))
            i++;
        field *old = i < base_count ? &base->children[i] : NULL;
        if (!old) {
            field_add_copy(base, change);
        } else if (old->kind != change->kind || !type_is_nested(old->kind)) {
            field_free(old);
            *old = field_copy(change);
        } else {
            if (strcmp(old->name, change->name) != 0)
                field_rename(old, change->name);
            if (!change_fields(old, change, err))
                return false;
        }
    }
    siblings taken = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < base->child_count; i++)
        ok = siblings_admit(&taken, &base->children[i], err);
    siblings_free(&taken);
    return ok;
}

/* Replaces `schema` with the built-in one, as its columns change that. */
static bool change_builtin(const char *builtin, field *schema, error *err) {
    field changes = *schema;
    bool ok = schema_parse(span_of(builtin), schema, err) && change_fields(schema, &changes, err);
    field_free(&changes);
    return ok;
}

bool schema_parse(span text, field *out, error *err) {
    parser p = parser_start(text, err);
    *out = (field){.kind = TYPE_STRUCT};
    const char *builtin = take_builtin(&p);
    bool enclosed = take_sign(&p, '(');
    bool ok = parse_fields(&p, out, ')', 1) && (!enclosed || expect_sign(&p, ')'));
    if (ok)
        take_sign(&p, ';');
    if (!parser_finish(&p, ok, out))
        return false;
    if ((!builtin || change_builtin(builtin, out, err)) && schema_drop_extra(out, err))
        return true;
    field_free(out);
    return false;
}

bool type_parse(span text, field *out, error *err) {
    parser p = parser_start(text, err);
    *out = (field){0};
    return parser_finish(&p, parse_type(&p, out, 1), out);
}
