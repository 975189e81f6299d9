/* Any bytes, as schema text. What parses must print as text that parses to the same fields. */
#include "fuzz.h"

static void require_same(const field *a, const field *b) {
    REQUIRE(a->kind == b->kind && a->precision == b->precision && a->scale == b->scale);
    REQUIRE(a->child_count == b->child_count);
    for (size_t i = 0; i < a->child_count; i++) {
        REQUIRE(strcmp(a->children[i].name, b->children[i].name) == 0);
        REQUIRE(span_equal(field_key(&a->children[i]), field_key(&b->children[i])));
        require_same(&a->children[i], &b->children[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    field first, second;
    error err;
    if (!schema_parse((span){data, size}, &first, &err)) {
        REQUIRE(err.code == ERR_USAGE && first.child_count == 0);
        return 0;
    }
    buf printed = {0};
    schema_print(&first, &printed);
    REQUIRE(schema_parse(buf_span(&printed), &second, &err));
    require_same(&first, &second);
    field_free(&first);
    field_free(&second);
    buf_free(&printed);
    return 0;
}
