/* The tests that run under qemu write their schemas as text, which quotes names with jansson. There
 * is no jansson for the other CPU, so this stands in for its strings, trusting them to be valid. */
#include <jansson.h>

#include "base/memory.h"
#include "json/escape.h"

typedef struct {
    json_t head;
    char *text;
    size_t len;
} fake_string;

json_t *json_stringn(const char *value, size_t len) {
    fake_string *s = allocate(sizeof *s);
    *s = (fake_string){{JSON_STRING, 1}, text_from_span((span){(const uint8_t *)value, len}), len};
    return &s->head;
}

json_t *json_stringn_nocheck(const char *value, size_t len) {
    return json_stringn(value, len);
}

json_t *json_loadb(const char *buffer, size_t buflen, size_t flags, json_error_t *error) {
    assert(flags & JSON_DECODE_ANY && !error && buffer[0] == '"');
    uint8_t *text = allocate(buflen + PADDING);
    uint64_t half_pairs = 0;
    size_t len = json_unescape((span){(const uint8_t *)buffer + 1, buflen - 2}, text, &half_pairs);
    json_t *loaded = json_stringn((const char *)text, len);
    free(text);
    return loaded;
}

char *json_dumps(const json_t *json, size_t flags) {
    assert(flags & JSON_ENCODE_ANY);
    const fake_string *s = (const fake_string *)json;
    buf quoted = {0};
    json_add_string(&quoted, (span){(const uint8_t *)s->text, s->len});
    char *text = text_from_span(buf_span(&quoted));
    buf_free(&quoted);
    return text;
}

const char *json_string_value(const json_t *string) {
    return ((const fake_string *)string)->text;
}

size_t json_string_length(const json_t *string) {
    return ((const fake_string *)string)->len;
}

void json_delete(json_t *json) {
    free(((fake_string *)json)->text);
    free(json);
}
