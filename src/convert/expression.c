#include "convert/expression.h"

#include "base/memory.h"
#include "base/trim.h"
#include "convert/jq_program.h"
#include "schema/text.h"

span span_unquote(span text) {
    bool is_quoted = text.len > 1 && *text.ptr == '"' && text.ptr[text.len - 1] == '"';
    return is_quoted ? (span){text.ptr + 1, text.len - 2} : text;
}

span expression_next_listed(span *rest) {
    size_t len = 0;
    for (int depth = 0, quotes = 0; len < rest->len; len++) {
        uint8_t c = rest->ptr[len];
        quotes ^= c == '"';
        depth += quotes ? 0 : (c == '<' || c == '(') - (c == '>' || c == ')');
        if (c == ',' && !depth && !quotes)
            break;
    }
    span item = span_trim((span){rest->ptr, len});
    *rest = len < rest->len ? (span){rest->ptr + len + 1, rest->len - len - 1} : (span){0};
    return item;
}

/* The first of these bytes that is not in double quotes; or the end. */
static const uint8_t *find_unquoted(const uint8_t *p, const uint8_t *end, const char *bytes) {
    for (bool is_quoted = false; p < end && (is_quoted || !strchr(bytes, *p)); p++)
        is_quoted ^= *p == '"';
    return p;
}

bool expression_parse(span text, named_expression *out, error *err) {
    const uint8_t *end = text.ptr + text.len, *colon = find_unquoted(text.ptr, end, ":="),
                  *equals = find_unquoted(colon, end, "=");
    *out = (named_expression){.name = text_from_span(span_trim(span_between(text.ptr, colon))),
                              .has_type = colon < equals};
    if (equals < end)
        out->program = text_from_span(span_trim(span_between(equals + 1, end)));
    if (!*out->name || (out->program && !*out->program))
        return fail(err, ERR_USAGE, "expected FIELD or NAME[:TYPE]=JQ");
    return !out->has_type || type_parse(span_between(colon + 1, equals), &out->type, err);
}

void expression_free(named_expression *e) {
    free(e->name);
    free(e->program);
    field_free(&e->type);
    *e = (named_expression){0};
}

bool expression_check_program(const char *program, error *err) {
    json_path path;
    bool is_path = path_from_jq(program, &path);
    free(path.steps);
    if (is_path)
        return true;
    jq_program *compiled = jq_program_new(program, err);
    bool ok = compiled != NULL;
    jq_program_free(compiled);
    return ok;
}

json_path path_copy(json_path path, arena *memory) {
    path_step *steps = arena_allocate(memory, path.count * sizeof *steps);
    for (size_t i = 0; i < path.count; i++) {
        steps[i] = path.steps[i];
        if (steps[i].key.ptr)
            steps[i].key = arena_copy(memory, steps[i].key);
    }
    return (json_path){steps, path.count};
}

static bool split_at_dots(const char *text, json_path *path) {
    for (; *text == '.'; text += 1 + path->steps[path->count - 1].key.len) {
        span key = {(const uint8_t *)text + 1, strcspn(text + 1, ".")};
        if (!key.len)
            return false;
        PUSH(path->steps, path->count)->key = key;
    }
    return true;
}

bool expression_path(span text, arena *memory, json_path *out, error *err) {
    text = span_trim(text);
    text.len -= text.len && text.ptr[text.len - 1] == '?';
    buf dotted = {0};
    buf_add_byte(&dotted, '.');
    for (size_t i = text.len && *text.ptr == '.'; i < text.len; i++) {
        if (span_starts_with((span){text.ptr + i, text.len - i}, SPAN("[]")))
            i++;
        else
            buf_add_byte(&dotted, text.ptr[i]);
    }
    json_path path;
    bool ok = path_from_jq(buf_text(&dotted), &path);
    if (!ok) {
        free(path.steps);
        path = (json_path){0};
        ok = split_at_dots(buf_text(&dotted), &path);
    }
    *out = path_copy(path, memory);
    free(path.steps);
    buf_free(&dotted);
    return (ok || fail(err, ERR_USAGE, "expected a path, such as items or event.params")) &&
           (out->count < MAX_DEPTH || fail(err, ERR_USAGE, "the path is too long"));
}
