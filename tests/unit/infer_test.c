#include "base/isa.h"
#include "base/memory.h"
#include "check.h"
#include "schema/text.h"
#include "json/parser.h"
#include "json/survey.h"

static uint64_t random_state = 1;

static size_t below(size_t limit) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 33) % limit;
}

/* The cases write ' for ", and put a record on each line. */
static buf json_of(const char *text) {
    buf json = {0};
    buf_add_text(&json, text);
    for (size_t i = 0; i < json.len; i++)
        json.ptr[i] = json.ptr[i] == '\'' ? '"' : json.ptr[i];
    return json;
}

static void add_text(survey *s, const buf *json, size_t from, size_t to) {
    survey_add(s, &(record_text){json->ptr + from, to - from, false}, (input_position){0, from});
}

static inference resolve(survey *s, const infer_options *options) {
    inference result = survey_resolve(s, options);
    survey_free(s);
    return result;
}

static inference infer_at_once(const buf *json, const infer_options *options) {
    survey *s = survey_new(NULL);
    add_text(s, json, 0, json->len);
    return resolve(s, options);
}

/* Deals the records, last first, to three surveys. */
static inference infer_scattered(const buf *json, const infer_options *options) {
    survey *surveys[3] = {survey_new(NULL), survey_new(NULL), survey_new(NULL)};
    for (size_t end = json->len, start = end; start-- > 0;) {
        if (!start || (start > 1 && memcmp(json->ptr + start - 2, "}\n{", 3) == 0 &&
                       below(json->len / 2000 + 1) == 0)) {
            add_text(surveys[below(3)], json, start, end);
            end = start;
        }
    }
    survey_merge(surveys[1], surveys[2]);
    survey_merge(surveys[0], surveys[1]);
    return resolve(surveys[0], options);
}

/* The fields, then " +" if there are strays, then the mixed fields. */
static char *summary(const inference *result) {
    buf text = {0};
    type_print(&result->schema, &text);
    text.len--;
    buf_add_text(&text, result->has_strays ? " +" : "");
    for (size_t i = 0; i < result->mixed_count; i++) {
        const mixed_field *m = &result->mixed[i];
        buf_printf(&text, "; %s is %s, then %s", m->path, m->usual, m->other);
    }
    char *fields = text_copy(buf_text(&text) + strlen("struct<"));
    buf_free(&text);
    return fields;
}

/* Whether the parser fills _extra. It appends the records that it accepts, unless that is NULL. */
static bool parser_finds_strays(const buf *json, const field *schema, buf *accepted) {
    field columns = field_copy(schema);
    field_add(&columns, EXTRA_COLUMN, TYPE_STRING);
    parser_options options = {.schema = &columns, .memory = 256 * MIB};
    parser *p = parser_new(&options);
    size_t copied = 0;
    bool has_strays = false;
    for (size_t offset = 0; offset < json->len;) {
        parsed rows = parser_parse(p, &(record_text){json->ptr, json->len, false}, &offset);
        has_strays |= rows.batch->root.children[schema->child_count].count > 0;
        for (size_t i = 0; accepted && i < rows.reject_count; i++) {
            buf_add(accepted, json->ptr + copied, rows.rejects[i].offset - copied);
            copied = rows.rejects[i].offset + rows.rejects[i].len;
        }
    }
    if (accepted)
        buf_add(accepted, json->ptr + copied, json->len - copied);
    parser_free(p);
    field_free(&columns);
    return has_strays;
}

/* The summary, having checked that it is the same however the work is shared out, that the schema
 * survives printing, and that the parser finds no strays unforeseen. */
static char *infer_checked(const buf *json, const infer_options *options) {
    inference result = infer_at_once(json, options);
    char *want = summary(&result);
    isa best = isa_active;
    for (int i = 0; i < ISA_COUNT; i++) {
        if (!isa_supported((isa)i))
            continue;
        isa_active = (isa)i;
        inference other = infer_scattered(json, options);
        char *got = summary(&other);
        CHECK(strcmp(got, want) == 0, "%s: %.300s, not %.300s", isa_name(isa_active), got, want);
        free(got);
        inference_free(&other);
    }
    isa_active = best;

    buf text = {0};
    field again;
    error err;
    schema_print(&result.schema, &text);
    CHECK(schema_parse(buf_span(&text), &again, &err), "%s", err.text);
    bool has_strays = parser_finds_strays(json, &again, NULL);
    CHECK(!has_strays || result.has_strays, "%.900s for %.*s", want, (int)MIN(json->len, 2000),
          (const char *)json->ptr);
    field_free(&again);
    buf_free(&text);
    inference_free(&result);
    return want;
}

static void expect_with(const infer_options *options, const char *records, const char *want) {
    buf json = json_of(records);
    char *got = infer_checked(&json, options);
    CHECK(strcmp(got, want) == 0, "%.200s: got %.300s, want %.300s", records, got, want);
    free(got);
    buf_free(&json);
}

static void expect(const char *records, const char *want) {
    expect_with(&(infer_options){0}, records, want);
}

/* Appends `count` copies of `before`, a number and `after`. */
static void repeat(buf *out, int count, const char *before, const char *after) {
    for (int i = 0; i < count; i++)
        buf_printf(out, "%s%d%s", before, i, after);
}

static void finds_scalar_types(void) {
    expect("", "");
    expect("{'b':true,'i':-1,'d':1e0,'s':'007','n':null}",
           "b:boolean,i:bigint,d:double,s:string,n:string");
    expect("{'a':1}\n{'a':null}\n{'a':2.0}", "a:double");
    expect("{'a':NaN,'b':-Infinity,'c':1e-999}", "a:double,b:double,c:double");
    expect("{'a':1e999}", "a:double +");
    expect("{'a':9223372036854775807}\n{'a':-9223372036854775808}", "a:bigint");
    expect("{'a':9223372036854775808,'b':-9223372036854775809}", "a:decimal(38,0),b:decimal(38,0)");
    expect("{'a':99999999999999999999999999999999999999}", "a:decimal(38,0)");
    expect("{'a':100000000000000000000000000000000000000}", "a:string");
    expect("{'a':0.5}\n{'a':9007199254740992}\n{'a':18446744073709551616}", "a:double");
    expect("{'a':0.5}\n{'a':9007199254740993}", "a:double +");
    expect("{'t':'2024-02-29T01:02:03.123456Z'}\n{'t':'2024-02-29T01:02:03\\u002B09:00'}",
           "t:timestamp");
    expect("{'a':'2024-02-29T01:02:03','b':'2024-02-29T01:02:03.1234567Z','c':'2024-02-29',"
           "'d':'2023-02-29T01:02:03Z'}",
           "a:string,b:string,c:string,d:string");
    expect("{'t':'2024-02-29T01:02:03Z'}\n{'t':''}", "t:string");
}

static void finds_shapes(void) {
    expect("{'o':{},'a':[],'n':[null],'x':[{}]}",
           "o:string,a:array<string>,n:array<string>,x:array<string>");
    expect("{'o':{}}\n{ 'o' : { 'k' : [ [ 1 , null ] , [ ] ] } }",
           "o:struct<k:array<array<bigint>>>");
    expect("{'v':[{'p':1},{'p':2.5},{'p':'x'},{'p':true}]}",
           "v:array<struct<p:string>>; v[].p is a number, then text");
    expect("{'p':1,'p':2}", "p:bigint +");
    buf records = {0};
    repeat(&records, 18, "{'p':{'a':", "}}\n{'p':null}\n");
    buf_add_text(&records, "{'p':''}\n");
    expect(buf_text(&records), "p:string; p is an object, then text");
    buf_add_text(&records, "{'p':{}}\n");
    expect(buf_text(&records), "p:struct<a:bigint> +");
    buf_free(&records);
}

static void says_where_kinds_first_differ(void) {
    buf first = json_of("{'z':1}"), second = json_of("{'z':'a'}{'z':'b'}");
    survey *s = survey_new(NULL);
    survey_add(s, &(record_text){second.ptr, second.len, false}, (input_position){2, 100});
    survey_add(s, &(record_text){first.ptr, first.len, false}, (input_position){1, 900});
    inference result = resolve(s, &(infer_options){0});
    CHECK(result.mixed_count == 1 && result.mixed->where.input == 2 &&
              result.mixed->where.offset == 105,
          "%zu mixed", result.mixed_count);
    inference_free(&result);
    buf_free(&first);
    buf_free(&second);
}

static void names_columns(void) {
    expect("{'b':1}\n{'c':null,'a':1,'b':1}", "b:bigint,c:string,a:bigint");
    expect("{'ID':1}\n{'id':0.5}", "ID:double");
    expect("{'Zone':1}\n{'zone':'b','Zone':2}", "Zone:bigint,zone_2:string from \"zone\"");
    expect("{'AB':1}\n{'ab':1,'Ab':true}", "AB:bigint,Ab_2:boolean from \"Ab\"");
    expect("{'a':1,'A':1,'a_2':1}", "a:bigint,A_3:bigint from \"A\",a_2:bigint");
    expect("{'_Extra':{'_extra':1}}", "_Extra_2:struct<_extra:bigint> from \"_Extra\"");
    expect("{'':1,'a\\u0000':1,'x\\ny':1}",
           "unnamed:bigint from \"\",a_:bigint from \"a\\u0000\",\"x\\ny\":bigint");
    expect("{'\\u00e9':1}\n{'é':0.5}", "é:double");
    const infer_options table = {.for_table = true};
    expect_with(&table, "{'a-b':1,'a_b':{'c d':1},'é':1}",
                "a_b_2:bigint from \"a-b\",a_b:struct<c_d:bigint from \"c d\">,é:bigint");
    expect_with(&table, "{'n':null,'s':{'n':null,'i':1}}", "s:struct<i:bigint>");
    expect_with(&table, "{'o':{},'a':[],'s':{'x':[null]},'i':1}", "i:bigint +");
    expect_with(&table, "{'a':1,'A':null}", "a:bigint,A_2:string from \"A\"");
}

static void makes_maps_of_wide_objects(void) {
    buf records = {0};
    repeat(&records, MAX_STRUCT_KEYS, "{'by':{'u", "':{'n':1}}}\n");
    buf json = json_of(buf_text(&records));
    inference result = infer_scattered(&json, &(infer_options){0});
    CHECK(result.schema.children->kind == TYPE_STRUCT, "500 keys");
    size_t len = records.len;
    buf_add_text(&records, "{'by':{'u1':null,'v':{'n':0.5,'s':''}}}\n");
    expect(buf_text(&records), "by:map<string,struct<n:double,s:string>>");
    records.len = len;
    buf_add_text(&records, "{'by':{'u1':{'n':1},'v':null,'u1':{'n':2}}}\n");
    expect(buf_text(&records), "by:map<string,struct<n:bigint>> +");
    inference_free(&result);
    buf_free(&json);
    buf_free(&records);
}

static void keeps_to_the_limit_on_columns(void) {
    buf records = {0}, want = {0};
    for (int width = 405; width > 400; width--) {
        buf_printf(&records, "{'o%d':{", width);
        repeat(&records, width - 1, "'k", "':1,");
        buf_add_text(&records, "'z':1}}\n");
    }
    buf json = json_of(buf_text(&records));
    char *got = infer_checked(&json, &(infer_options){0});
    CHECK(strncmp(got, "o405:map<string,bigint>,o404:struct<", 36) == 0 && !strstr(got + 9, "map"),
          "%.100s", got);

    records.len = 0;
    repeat(&records, 2100, "{'k", "':1}\n");
    repeat(&records, 2, "{'geo':{'x':1,'y':1,'z':", "}}\n");
    repeat(&want, MAX_LEAVES - 3, "k", ":bigint,");
    buf_add_text(&want, "geo:struct<x:bigint,y:bigint,z:bigint> +");
    expect(buf_text(&records), buf_text(&want));
    free(got);
    buf_free(&json);
    buf_free(&records);
    buf_free(&want);
}

static inference infer_within_memory(const buf *json) {
    survey *s = survey_new(NULL);
    add_text(s, json, 0, json->len);
    CHECK(s->bytes <= SURVEY_BYTES, "%zu bytes", s->bytes);
    return resolve(s, &(infer_options){0});
}

static void stays_small_whatever_the_keys(void) {
    buf json = {0};
    repeat(&json, 120000, "{\"id\":1,\"u", "\":1}\n");
    repeat(&json, 2, "{\"late\":", "}\n");
    inference result = infer_within_memory(&json);
    CHECK(result.schema.child_count == MAX_LEAVES && result.has_strays &&
              field_find(&result.schema, "late") && field_find(&result.schema, "u1997"),
          "%zu columns", result.schema.child_count);
    inference_free(&result);

    json.len = 0;
    buf_add_text(&json, "{\"grid\":{");
    for (int row = 0; row < 400; row++) {
        buf_printf(&json, "\"r%d\":{", row);
        repeat(&json, 400, "\"c", "\":1,");
        buf_add_text(&json, "\"z\":1},");
    }
    buf_add_text(&json, "\"z\":null},\"id\":1}");
    result = infer_within_memory(&json);
    CHECK(field_find(&result.schema, "grid") && field_find(&result.schema, "id") &&
              result.has_strays == parser_finds_strays(&json, &result.schema, NULL),
          "one huge record");
    inference_free(&result);

    json.len = 0;
    for (int spelling = 0; spelling < 1 << 16; spelling++) {
        buf_add_text(&json, "{\"");
        for (int i = 0; i < 16; i++)
            buf_add_byte(&json, spelling >> i & 1 ? 'A' : 'a');
        buf_add_text(&json, "\":1}\n");
    }
    result = infer_within_memory(&json);
    CHECK(result.schema.child_count == 1 && !parser_finds_strays(&json, &result.schema, NULL),
          "%zu columns for one key", result.schema.child_count);
    inference_free(&result);
    buf_free(&json);
}

static bool unless_named_fixed(void *context, const field *bigint) {
    (void)context;
    return strcmp(bigint->name, "fixed") != 0;
}

static void expect_evolved(const char *base_text, const char *records, const char *want) {
    field base;
    error err;
    CHECK(schema_parse(span_of(base_text), &base, &err), "%s", err.text);
    expect_with(&(infer_options){.base = &base, .may_widen = unless_named_fixed}, records, want);
    field_free(&base);
}

static void evolves_a_schema(void) {
    expect_evolved("b int, a string", "{'c':1,'A':[1]}", "b:int,a:string,c:bigint");
    expect_evolved("v array<struct<a:string>>, m map<string,struct<a:string>>",
                   "{'v':[{'b':1}],'m':{'x':{'b':1},'y':{'c':true}}}",
                   "v:array<struct<a:string,b:bigint>>,"
                   "m:map<string,struct<a:string,b:bigint,c:boolean>>");
    expect_evolved("a_b string from \"a-b\"", "{'A-B':1,'a_b':1}",
                   "a_b:string from \"a-b\",a_b_2:bigint from \"a_b\"");
    expect_evolved("zone string", "{'Zone':1,'zone':1}", "zone:string,Zone_2:bigint from \"Zone\"");
    expect_evolved("ab string, ab_2 struct<x:string> from \"AB\"", "{'AB':{'y':1}}\n{'Ab':1}",
                   "ab:string,ab_2:struct<x:string,y:bigint> from \"AB\"");
    expect_evolved("n bigint, v array<bigint>", "{'n':1.5,'v':[125e-1]}",
                   "n:double,v:array<double>");
    expect_evolved("n bigint", "{'n':12.0}\n{'n':1.2e1}\n{'n':'1.5'}", "n:bigint +");
    expect_evolved("n bigint", "{'n':1.5}\n{'n':9007199254740993}", "n:bigint +");
    expect_evolved("fixed bigint, i int", "{'fixed':1.5,'i':1.5}", "fixed:bigint,i:int +");
    expect_evolved("n bigint", "{'n':{'a':1}}", "n:bigint +");
}

static void marks_guesses_and_keeps_ids(void) {
    field base = {.kind = TYPE_STRUCT};
    field_add(&base, "old", TYPE_BIGINT)->id = 7;
    buf json = json_of("{'old':1,'s':{'i':1},'n':null,'o':{},'a':[]}");
    inference result = infer_at_once(&json, &(infer_options){.base = &base, .is_sample = true});
    const field *f = result.schema.children;
    CHECK(f[0].id == 7 && f[0].origin == ORIGIN_SETTLED && f[1].id == 0, "base");
    CHECK(f[1].origin == ORIGIN_GUESSED && f[1].children->origin == ORIGIN_GUESSED, "struct");
    CHECK(f[2].origin == ORIGIN_UNTYPED && f[3].origin == ORIGIN_UNTYPED, "null and {}");
    CHECK(f[4].origin == ORIGIN_GUESSED && f[4].children->origin == ORIGIN_UNTYPED, "[]");
    inference_free(&result);
    buf_free(&json);
    field_free(&base);
}

static void expect_advice(const char *records, const char *words) {
    buf json = json_of(records);
    inference result = infer_at_once(&json, &(infer_options){0});
    CHECK(words ? result.advice && strstr(result.advice, words) : !result.advice, "%s", records);
    inference_free(&result);
    buf_free(&json);
}

static void gives_advice(void) {
    expect_advice("{'event_date':'20240101','event_name':'a','event_params':[]}", "--schema ga4");
    expect_advice("{'event_name':'a'}", NULL);
    expect_advice("{'a':{'it\\u0027s':[{},{},{},{},{},{},{},{},{},{}]}}",
                  "--unnest '.a.\"it'\\''s\"'");
    expect_advice("{'a\\nb':[{},{},{},{},{},{},{},{},{},{}]}", NULL);
    expect_advice("{'a':[{},{},{},{},{},{},{},{},{},{}]}{}", NULL);
    expect_advice("{'a':[{},{}]}", NULL);
}

static void passes_over_rejected_records(void) {
    expect("{'a':1}\n{'a':'x','b':1,'b':{'c':\n{'a':2}", "a:bigint");
    expect("{'a':1}\n{'a':'\xFF'}\n[{'b':1}]\n{'a':1.5,}", "a:bigint");
    buf records = {0};
    repeat(&records, 19, "{'p':{'a':", "}}\n");
    buf_add_text(&records, "{'p':0}\n");
    repeat(&records, 5, "{'p':", " x}\n");
    expect(buf_text(&records), "p:struct<a:bigint> +");

    for (int depth = MAX_DEPTH; depth <= MAX_DEPTH + 1; depth++) {
        buf json = {0};
        buf_add_text(&json, "{\"a\":");
        for (int i = 0; i < 2 * (depth - 1); i++)
            buf_add_byte(&json, i < depth - 1 ? '[' : ']');
        buf_add_byte(&json, '}');
        char *got = infer_checked(&json, &(infer_options){0});
        CHECK(!*got == (depth > MAX_DEPTH), "depth %d: %.20s", depth, got);
        free(got);
        buf_free(&json);
    }
    buf_free(&records);
}

static void add_random_value(buf *out, size_t shape, int depth);

static void add_random_object(buf *out, int depth) {
    static const char *const keys[] = {
        "a",
        "b",
        "c",
        "d",
        "ab",
        "Ab",
        "AB",
        "\\u0061",
        "",
        "_extra",
        "a key that is longer than any of the vector registers that compare keys"};
    buf_add_byte(out, '{');
    for (size_t i = 0, count = below(4); i < count; i++) {
        size_t key = below(COUNT(keys));
        buf_printf(out, "%s\"%s\"%s", i ? "," : "", keys[key], below(8) ? ":" : " : ");
        add_random_value(out, key + (size_t)depth, depth + 1);
    }
    buf_add_byte(out, '}');
}

/* Mostly the same kind of value for the same `shape`. */
static void add_random_value(buf *out, size_t shape, int depth) {
    static const char *const scalars[] = {
        "null", "true", "12", "1.5", "\"é\\n\"", "\"2024-01-01T00:00:00Z\"", "9007199254740993"};
    size_t choice = below(20) ? shape % 10 : below(10);
    if (choice > 2 || depth > 3) {
        buf_add_text(out, scalars[choice % COUNT(scalars)]);
    } else if (choice < 2) {
        add_random_object(out, depth);
    } else {
        buf_add_byte(out, '[');
        for (size_t i = 0, count = below(3); i < count; i++) {
            buf_add_text(out, i ? ", " : "");
            add_random_value(out, (size_t)depth - 1, depth + 1);
        }
        buf_add_byte(out, ']');
    }
}

static void random_records_agree_with_the_parser(void) {
    for (int round = 0; round < 600; round++) {
        infer_options options = {.for_table = round % 3 == 0};
        buf json = {0}, accepted = {0};
        for (size_t count = 1 + below(round % 2 ? 4 : 150); count > 0; count--) {
            size_t start = json.len;
            add_random_object(&json, 0);
            if (below(5) == 0)
                json.ptr[start + below(json.len - start)] = (uint8_t)"\"{}[],:\\x0 \xFF"[below(12)];
            buf_add_byte(&json, '\n');
        }
        char *got = infer_checked(&json, &options);
        parser_finds_strays(&json, &(field){.kind = TYPE_STRUCT}, &accepted);
        inference clean = infer_at_once(&accepted, &options);
        char *want = summary(&clean);
        CHECK(strcmp(got, want) == 0, "round %d: %s, not %s", round, got, want);
        free(got);
        free(want);
        inference_free(&clean);
        buf_free(&json);
        buf_free(&accepted);
    }
}

int main(void) {
    RUN(finds_scalar_types);
    RUN(finds_shapes);
    RUN(says_where_kinds_first_differ);
    RUN(names_columns);
    RUN(makes_maps_of_wide_objects);
    RUN(keeps_to_the_limit_on_columns);
    RUN(stays_small_whatever_the_keys);
    RUN(evolves_a_schema);
    RUN(marks_guesses_and_keeps_ids);
    RUN(gives_advice);
    RUN(passes_over_rejected_records);
    RUN(random_records_agree_with_the_parser);
    return test_summary();
}
