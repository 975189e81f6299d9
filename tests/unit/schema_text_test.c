#include <unistd.h>

#include "base/memory.h"
#include "check.h"
#include "schema/load.h"
#include "schema/text.h"

/* The fields of a schema as a struct type prints them, or else the error. */
static char *outcome(bool ok, field *schema, const error *err) {
    if (!ok) {
        CHECK(err->code == ERR_USAGE && !schema->children, "%s", err->text);
        return text_format("error: %s", err->text);
    }
    buf text = {0};
    type_print(schema, &text);
    char *fields = text_from_span((span){text.ptr + 7, text.len - 8});
    buf_free(&text);
    field_free(schema);
    return fields;
}

static char *parsed_text(span text) {
    field schema;
    error err;
    return outcome(schema_parse(text, &schema, &err), &schema, &err);
}

static char *loaded(const char *argument) {
    field schema;
    error err;
    return outcome(schema_load(argument, &schema, &err), &schema, &err);
}

static char *loaded_from_file(span content) {
    char path[] = "/tmp/weir schema XXXXXX";
    int fd = mkstemp(path);
    CHECK(write(fd, content.ptr, content.len) == (ssize_t)content.len, "%s", path);
    close(fd);
    char *got = loaded(path);
    unlink(path);
    return got;
}

static void expect(char *got, const char *want) {
    CHECK(strcmp(got, want) == 0, "got %s, want %s", got, want);
    free(got);
}

static void expect_error(char *got, const char *words) {
    CHECK(strncmp(got, "error: ", 7) == 0 && strstr(got, words), "got %.300s, want %s", got, words);
    free(got);
}

static void reads_text_as_people_type_it(void) {
    static const char *const cases[][2] = {
        {"", ""},
        {"ID BigInt, Tags ARRAY < STRING >", "ID:bigint,Tags:array<string>"},
        {"a int\nb int\rc int\r\n", "a:int,b:int,c:int"},
        {"\xEF\xBB\xBF(\r\n a int, -- first, it's\r\n b\xC2\xA0int,\r\n);\r\n", "a:int,b:int"},
        {"a int\n, b int--end", "a:int,b:int"},
        {"a int COMMENT 'it''s, \\' -- x', b int NOT NULL comment \"y\"", "a:int,b:int"},
        {"`a b` int, \"c\"\"d\" int, `e``f` int, 'g' int", "`a b`:int,`c\"d`:int,`e``f`:int,g:int"},
        {"a: struct<b int, c:int\n d : int,>", "a:struct<b:int,c:int,d:int>"},
        {"a integer, b long, c varchar(20), d CHAR (1), e real, f bool, g character varying(3)",
         "a:int,b:bigint,c:string,d:string,e:float,f:boolean,g:string"},
        {"a decimal, b numeric(5), c decimal( 38 , 38 )",
         "a:decimal(10,0),b:decimal(5,0),c:decimal(38,38)"},
        {"a double precision, b double\nprecision int", "a:double,b:double,precision:int"},
        {"timestamp timestamp(3) with time zone\nfrom date\ncomment string\nnot int",
         "timestamp:timestamp,from:date,comment:string,not:int"},
        {"a row(b array(map(varchar, int)))", "a:struct<b:array<map<string,int>>>"},
        {"名前 string, user-agent string, @t int", "名前:string,`user-agent`:string,`@t`:int"},
        {"Zone string, zone_2 string FROM \"zone\"", "Zone:string,zone_2:string from \"zone\""},
        {"a int, _EXTRA string, b struct<_extra:int>", "a:int,b:struct<_extra:int>"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect(parsed_text(span_of(cases[i][0])), cases[i][1]);
}

static void refuses_with_the_cause(void) {
    static const char *const cases[][2] = {
        {"a int,\nA int,\nb int", "line 2: the name 'A' is used twice"},
        {"s struct<a:int,a:int>", "'a' is used twice"},
        {"a int, b int from \"a\"", "same key"},
        {"s struct<>", "at least one field"},
        {"m map<array<int>,int>", "key cannot be of type array"},
        {"a int\r\n\r\nb Stirng", "line 3: unknown type 'Stirng': did you mean string?"},
        {"a geometry", "the types are string,"},
        {"id, name", "'id' has no type"},
        {"a int b int", "expected a comma or a new line, but found 'b'"},
        {"a array<int", "expected '>', but the text ends"},
        {"a array", "expected '<'"},
        {"(a int", "expected ')'"},
        {"a int)", "expected nothing more"},
        {"a int,,b int", "expected a name"},
        {"a decimal(39,0)", "precision must be 1 to 38"},
        {"a decimal(2,3)", "precision must be 1 to 38"},
        {"a decimal(4294967297)", "expected a number"},
        {"`a int", "not closed"},
        {"a int comment 'x", "not closed"},
        {"`` int", "cannot be empty"},
        {"\"a\\u0000\" int", "NUL"},
        {"a int from \"\\q\"", "not a valid JSON string"},
        {"caf\xE9 int", "not UTF-8"},
        {"_extra int", "_extra_2"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_error(parsed_text(span_of(cases[i][0])), cases[i][1]);
}

static char *nested_arrays(int levels) {
    buf text = {0};
    buf_add_text(&text, "a ");
    for (int i = 0; i < levels; i++)
        buf_add_text(&text, "array<");
    buf_add_text(&text, "int");
    for (int i = 0; i < levels; i++)
        buf_add_byte(&text, '>');
    char *got = parsed_text(buf_span(&text));
    buf_free(&text);
    return got;
}

static void nests_as_deeply_as_a_record(void) {
    char *deepest = nested_arrays(MAX_DEPTH - 1);
    CHECK(strncmp(deepest, "a:array<", 8) == 0, "%s", deepest);
    free(deepest);
    expect_error(nested_arrays(MAX_DEPTH), "100 levels");
    expect_error(nested_arrays(200000), "100 levels");
}

static void odd_names_and_keys_survive_printing(void) {
    static const char *const pieces[] = {"`",  "\"", "'",  "\\", "\n",   "\r",       " ",
                                         "--", ",",  "é",  "<",  "from", "\xC2\xA0", "\xEF\xBB\xBF",
                                         ":",  ")",  "\t", "\1", "\x7F"};
    field schema = {.kind = TYPE_STRUCT}, again;
    for (size_t i = 0; i < COUNT(pieces) * COUNT(pieces); i++) {
        char *name = text_format("%s%s", pieces[i / COUNT(pieces)], pieces[i % COUNT(pieces)]);
        field *inner = field_add(field_add(&schema, name, TYPE_STRUCT), "x", TYPE_INT);
        inner->key_len = i % (strlen(name) + 2); /* empty, or with the NUL */
        if (inner->key_len < strlen(name))
            inner->key_len = 0;
        inner->key = text_from_span((span){(const uint8_t *)name, inner->key_len});
        free(name);
    }
    buf text = {0};
    error err;
    schema_print(&schema, &text);
    CHECK(schema_parse(buf_span(&text), &again, &err), "%s", err.text);
    CHECK(again.child_count == schema.child_count, "%zu", again.child_count);
    for (size_t i = 0; i < again.child_count; i++) {
        const field *before = &schema.children[i], *after = &again.children[i];
        CHECK(strcmp(before->name, after->name) == 0 && !after->key, "%s", before->name);
        CHECK(span_equal(field_key(before->children), field_key(after->children)), "key %zu", i);
    }
    buf_free(&text);
    field_free(&schema);
    field_free(&again);
}

static void reads_a_very_wide_schema(void) {
    buf text = {0};
    for (int i = 0; i < 50000; i++)
        buf_printf(&text, "column_%d bigint\n", i);
    field schema;
    error err;
    CHECK(schema_parse(buf_span(&text), &schema, &err), "%s", err.text);
    CHECK(schema.child_count == 50000, "%zu", schema.child_count);
    field_free(&schema);
    buf_free(&text);
}

static void reads_one_type(void) {
    field type;
    error err;
    CHECK(type_parse(SPAN(" Decimal(10,2) "), &type, &err), "%s", err.text);
    CHECK(type.kind == TYPE_DECIMAL && type.precision == 10 && type.scale == 2, "%d", type.kind);
    CHECK(!type_parse(SPAN("array<int> x"), &type, &err) && !type.children, "trailing word");
    CHECK(!type_parse((span){0}, &type, &err), "nothing");
}

#define BIGQUERY_FIELDS                                                                            \
    "[{\"name\":\"id\",\"type\":\"INTEGER\",\"mode\":\"REQUIRED\"},"                               \
    "{\"name\":\"r\",\"type\":\"RECORD\",\"mode\":\"REPEATED\",\"fields\":["                       \
    "{\"name\":\"f\",\"type\":\"float\"},{\"name\":\"n\",\"type\":\"NUMERIC\"},"                   \
    "{\"name\":\"p\",\"type\":\"NUMERIC\",\"precision\":\"9\",\"scale\":2},"                       \
    "{\"name\":\"b\",\"type\":\"BIGNUMERIC\",\"mode\":null}]}]"

static void reads_bigquery_schemas(void) {
    const char *want =
        "id:bigint,r:array<struct<f:double,n:decimal(38,9),p:decimal(9,2),b:string>>";
    expect(loaded(BIGQUERY_FIELDS), want);
    expect(loaded_from_file(SPAN("\xEF\xBB\xBF\r\n" BIGQUERY_FIELDS "\r\n")), want);
    expect(loaded_from_file(SPAN("{\"fields\":" BIGQUERY_FIELDS "}")), want);
    expect(loaded_from_file(SPAN("{\"id\":1,\"schema\":{\"fields\":" BIGQUERY_FIELDS "}}")), want);
    expect_error(loaded("[{\"name\":\"a\",\"type\":\"WORD\"}]"), "a: unknown BigQuery type 'WORD'");
    expect_error(loaded("[{\"name\":\"a\",\"type\":\"RECORD\"}]"), "at least one field");
    expect_error(loaded("[{\"name\":\"a\"}]"), "field 1 needs");
    expect_error(loaded("[{\"name\":\"a\",\"type\":\"BOOL\"},{\"name\":\"A\",\"type\":\"BOOL\"}]"),
                 "used twice");
    expect_error(loaded("{\"a\":1}"), "not a BigQuery schema");
    expect_error(loaded_from_file(SPAN("[\n{\"name\":")), "line 2");
}

static void tells_files_from_text(void) {
    expect(loaded("a:int"), "a:int");
    expect(loaded("a/b.c int"), "`a/b.c`:int");
    expect(loaded_from_file(SPAN("a int\r\nb date\r\n")), "a:int,b:date");
    expect_error(loaded("no/such.schema"), "schema file no/such.schema does not exist");
    expect_error(loaded("my files/events.txt"), "does not exist");
    expect_error(loaded("ga5"), "ga4, firebase");
    expect_error(loaded("a intt"), "did you mean int?");
    expect_error(loaded("/"), "/");
    expect_error(loaded(""), "no columns");
    expect_error(loaded_from_file(SPAN("-- nothing\n")), "no columns");
    expect_error(loaded_from_file(SPAN("\xFF\xFEi\0d\0")), "UTF-16");
}

static void has_built_in_schemas(void) {
    field schema;
    error err;
    CHECK(schema_load("GA4", &schema, &err), "%s", err.text);
    CHECK(schema.child_count == 31, "%zu", schema.child_count);
    CHECK(field_find(&schema, "event_value_in_usd")->kind == TYPE_DOUBLE, "64 bits");
    field_free(&schema);
    CHECK(schema_load("firebase", &schema, &err), "%s", err.text);
    CHECK(field_find(&schema, "event_dim")->kind == TYPE_ARRAY, "a bundle has many events");
    field_free(&schema);
}

int main(void) {
    RUN(reads_text_as_people_type_it);
    RUN(refuses_with_the_cause);
    RUN(nests_as_deeply_as_a_record);
    RUN(odd_names_and_keys_survive_printing);
    RUN(reads_a_very_wide_schema);
    RUN(reads_one_type);
    RUN(reads_bigquery_schemas);
    RUN(tells_files_from_text);
    RUN(has_built_in_schemas);
    return test_summary();
}
