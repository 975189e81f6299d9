#include "convert/unnest.h"

#include "base/isa.h"
#include "base/memory.h"
#include "batch_text.h"
#include "check.h"
#include "schema/text.h"
#include "json/parser.h"

typedef struct {
    const char *schema, *path, *input;
    const char *want; /* each row ends with _extra, and with the record's text if `has_text` */
    bool drops_empty, has_text;
} example;

static const example examples[] = {
    {"n int, a array<int>", ".a", "{\"n\":1,\"a\":[1,null,3]}{\"n\":2,\"a\":[]}{}{\"a\":[4]}",
     "1 1 -\n1 - -\n1 3 -\n2 - -\n- - -\n- 4 -\n"},
    {"a array<int>, m map<string,array<boolean>>", ".a",
     "{\"m\":{\"j\":[true]}}{\"a\":[1,2],\"m\":{\"k\":[false,null],\"l\":null}}",
     "1 ['k' [false -] 'l' -] -\n2 ['k' [false -] 'l' -] -\n", .drops_empty = true},
    {"a array<struct<x:int>>", ".a", "{\"a\":[{\"x\":1},7,{\"y\":2}]}",
     "{1} -\n- '{\"a\":7}'\n{-} '{\"a\":{\"y\":2}}'\n"},
    {"s struct<a:array<int>>", ".s.a",
     "{\"p\":0,\"s\":{\"a\":[1,\"x\"]}}{\"s\":{\"a\":[[],2],\"q\":0}}{\"S\":{\"\\u0041\":[{},3]}}",
     "{1} '{\"p\":0}'\n{-} '{\"p\":0,\"s\":{\"a\":\"x\"}}'\n{-} '{\"s\":{\"a\":[],\"q\":0}}'\n"
     "{2} '{\"s\":{\"q\":0}}'\n{-} '{\"S\":{\"\\u0041\":{}}}'\n{3} -\n"},
    {"s struct<a:array<int>>", ".s.a",
     "{\"s\":1}{\"s\":{\"a\":{\"0\":1}}}{\"s\":{\"q\":1}}{\"p\":1}",
     "- '{\"s\":1}'\n{-} '{\"s\":{\"a\":{\"0\":1}}}'\n", .drops_empty = true},
    {"a array<int>", ".a", "{\"a\":{\"k\":1},\"a\":[1,\"x\"]}{\"a\":{\"1\":1},\"a\":[2]}",
     "1 '{\"a\":{\"k\":1}}'\n- '{\"a\":{\"k\":1},\"a\":\"x\"}'\n2 '{\"a\":{\"1\":1}}'\n"},
    {"a array<int>, b array<int> from \"A\"", ".a", "{\"a\":[1,2],\"A\":[\"x\"]}",
     "1 [-] '{\"A\":{\"0\":\"x\"}}' '{\"a\":1,\"A\":[\"x\"]}'\n"
     "2 [-] '{\"A\":{\"0\":\"x\"}}' '{\"a\":2,\"A\":[\"x\"]}'\n",
     .has_text = true},
    {"a array<int>", ".a", "{ \"a\" : [ 1 , 2 ] }{\"a\":[ ]}{}{\"a\":null}{\"a\":[5],\"A\":[6]}",
     "1 - '{ \"a\" : 1 }'\n2 - '{ \"a\" : 2 }'\n- - '{\"a\":null}'\n- - '{}'\n- - '{\"a\":null}'\n"
     "6 '{\"a\":[5]}' '{\"a\":[5],\"A\":6}'\n",
     .has_text = true},
};

static void check_contract(const column *c, size_t slots) {
    size_t count = 0;
    for (size_t i = 0; i < slots + PADDING; i++) {
        CHECK(c->present[i] <= (i < slots), "%s: slot %zu of %zu", c->type->name, i, slots);
        count += c->present[i];
    }
    bool is_struct = c->type->kind == TYPE_STRUCT;
    CHECK(c->slots == slots && (is_struct || c->count == count), "%s", c->type->name);
    for (size_t i = 0; i < c->type->child_count; i++)
        check_contract(&c->children[i], is_struct ? slots : column_elements(c));
}

/* Appends the rows to `got`, and returns the most that a batch had. */
static size_t unnest(const example *e, buf *got) {
    field schema;
    error err;
    json_path path;
    CHECK(schema_parse(span_of(e->schema), &schema, &err), "%s", err.text);
    CHECK(path_from_jq(e->path, &path), "%s", e->path);
    field_add(&schema, EXTRA_COLUMN, TYPE_STRING);
    schema_assign_ids(&schema);
    const field *array = &schema;
    for (size_t i = 0; i < path.count; i++) {
        char *name = text_from_span(path.steps[i].key);
        array = field_find(array, name);
        free(name);
    }
    size_t extra = schema.child_count - 1, most = 0;
    field in_schema = field_copy(&schema);
    if (e->has_text)
        field_add(&in_schema, "text", TYPE_STRING);
    parser_options parsing = {.schema = &schema, .memory = 64 * MIB, .notes_records = true};
    unnest_options options = {&in_schema,     array->id, path,
                              e->drops_empty, extra,     e->has_text ? extra + 1 : NO_COLUMN};
    parser *p = parser_new(&parsing);
    unnester *u = unnester_new(&options);
    buf text = {0};
    buf_add_text(&text, e->input);
    for (size_t offset = 0; offset < text.len;) {
        parsed done = parser_parse(p, &(record_text){text.ptr, text.len, false}, &offset);
        size_t rows = done.batch->rows;
        column columns[8];
        memcpy(columns, done.batch->root.children, schema.child_count * sizeof *columns);
        columns[extra + 1] =
            (column){.present = memset(allocate_zeroed(rows + PADDING, 1), 1, rows),
                     .values = (void *)done.records,
                     .count = rows,
                     .slots = rows,
                     .type = &in_schema.children[in_schema.child_count - 1]};
        batch in = {.root = {.slots = rows, .children = columns, .type = &in_schema}, .rows = rows};
        unnester_start(u, &in);
        for (const batch *out; (out = unnester_next(u));) {
            for (size_t i = 0; i < in_schema.child_count; i++)
                check_contract(&out->root.children[i], out->rows);
            add_batch(got, out);
            most = MAX(most, out->rows);
        }
        free(columns[extra + 1].present);
    }
    buf_free(&text);
    unnester_free(u);
    parser_free(p);
    field_free(&in_schema);
    field_free(&schema);
    free(path.steps);
    return most;
}

static void gives_the_right_rows(void) {
    for (size_t i = 0; i < COUNT(examples); i++) {
        buf got = {0};
        unnest(&examples[i], &got);
        CHECK(strcmp(buf_text(&got), examples[i].want) == 0, "%s on %s gave\n%s",
              isa_name(isa_active), examples[i].input, buf_text(&got));
        buf_free(&got);
    }
}

/* The long string is in an array, so that the weight of elements counts too. */
static void large_values_make_short_batches(void) {
    buf input = {0}, want = {0}, got = {0};
    char *large = memset(allocate_zeroed(MIB + 1, 1), 'x', MIB);
    buf_printf(&input, "{\"a\":[[0]]}{}{\"s\":[\"%s\"],\"a\":[null", large);
    buf_printf(&want, "- [0] -\n- - -\n['%s'] - -\n", large);
    for (int i = 1; i < 10; i++) {
        buf_printf(&input, ",[%d,null,\"%c\"]", i, 'a' + i);
        buf_printf(&want, "['%s'] [%d - -] '{\"a\":{\"2\":\"%c\"}}'\n", large, i, 'a' + i);
    }
    buf_add_text(&input, "]}{\"a\":[[]]}");
    buf_add_text(&want, "- [] -\n");
    size_t most =
        unnest(&(example){"s array<string>, a array<array<int>>", ".a", buf_text(&input)}, &got);
    CHECK(most <= 6, "%zu rows in a batch", most);
    CHECK(span_equal(buf_span(&got), buf_span(&want)), "%zu bytes, not %zu", got.len, want.len);
    free(large);
    buf_free(&input);
    buf_free(&want);
    buf_free(&got);
}

int main(void) {
    for (isa which = 0; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = which;
        RUN(gives_the_right_rows);
    }
    RUN(large_values_make_short_batches);
    return test_summary();
}
