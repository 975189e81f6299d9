#include "json/parser.h"

#include <ctype.h>

#include "base/isa.h"
#include "base/memory.h"
#include "batch_text.h"
#include "check.h"
#include "column/rows.h"
#include "schema/text.h"
#include "json/escape.h"

/* Each row ends with _extra, and each reject is `!` and its text. */
static const struct {
    const char *schema, *input, *want;
} cases[] = {
    {"a bigint", "{\"a\":-9223372036854775808}{\"a\":9223372036854775807}{\"a\":\"-12\"}",
     "-9223372036854775808 -\n9223372036854775807 -\n-12 -\n"},
    {"a bigint", "{\"a\":9223372036854775808}{\"a\":1.2e1}{\"a\":12.5}",
     "- '{\"a\":9223372036854775808}'\n12 -\n- '{\"a\":12.5}'\n"},
    {"a tinyint", "{\"a\":-128}{\"a\":128}", "-128 -\n- '{\"a\":128}'\n"},
    {"a bigint", "{\"a\":01}{\"a\":-}{\"a\":1.}{\"a\":0}",
     "!{\"a\":01}\n!{\"a\":-}\n!{\"a\":1.}\n0 -\n"},
    {"a double", "{\"a\":-0.5}{\"a\":0.30000000000000004}{\"a\":\"1e3\"}{\"a\":-Infinity}",
     "-0.5 -\n0.30000000000000004 -\n1000 -\n-inf -\n"},
    {"a double", "{\"a\":9007199254740993}{\"a\":1e999}",
     "9007199254740992 '{\"a\":9007199254740993}'\n- '{\"a\":1e999}'\n"},
    {"a decimal(4,2)", "{\"a\":12.3}{\"a\":1.234}{\"a\":100}",
     "1230 -\n- '{\"a\":1.234}'\n- '{\"a\":100}'\n"},
    {"a boolean", "{\"a\":true}{\"a\":false}{\"a\":\"TRUE\"}{\"a\":1}{\"a\":fals}",
     "!{\"a\":fals}\ntrue -\nfalse -\ntrue -\n- '{\"a\":1}'\n"},
    {"a timestamp", "{\"a\":\"1970-01-02T09:00:00.5+09:00\"}{\"a\":1.5}{\"a\":\"19700102\"}",
     "86400500000 -\n1500000 -\n86400000000 -\n"},
    {"a string", "{\"a\":\"\\u00e9\\n\\ud83c\"}{\"a\":[1, {}]}{\"a\":\"\xff\"}",
     "!{\"a\":\"\xff\"}\n'\xc3\xa9\n\xef\xbf\xbd' -\n'[1, {}]' -\n"},
    {"a binary", "{\"a\":\"aGk=\"}{\"a\":\"*\"}", "'hi' -\n- '{\"a\":\"*\"}'\n"},
    {"a int, b int", "{\"a\":1,\"b\":2}{\"B\":3 , \"\\u0061\" : 4}{\"a\":  5,\"z\":null}",
     "1 2 -\n4 3 -\n5 - -\n"},
    {"a struct<x:int,y:array<int>>", "{\"a\":{\"y\":[1,2],\"q\":0},\"a\":{\"x\":3}}",
     "{3 -} '{\"a\":{\"y\":[1,2],\"q\":0}}'\n"},
    {"a array<struct<x:int>>", "{\"a\":[{\"x\":1},7,null,{\"x\":\"no\",\"z\":[]}]}{\"a\":[]}",
     "[{1} - - {-}] '{\"a\":{\"1\":7,\"3\":{\"x\":\"no\",\"z\":[]}}}'\n[] -\n"},
    {"a array<array<int>>", "{\"a\":[[1],[2,oops]]}{\"a\":[[3]]}",
     "!{\"a\":[[1],[2,oops]]}\n[[3]] -\n"},
    {"a map<string,int>", "{\"a\":{\"k\":1,\"j\":2,\"k\":3}}{\"a\":{\"k\":4}}{\"a\":{}}",
     "['j' 2 'k' 3] '{\"a\":{\"k\":1}}'\n['k' 4] -\n[] -\n"},
    {"a map<int,int>", "{\"a\":{\"1\":1,\"x\":2,\"01\":3}}{\"a\":{\"2\":2,\"2\"}}{\"a\":{\"5\":5}}",
     "!{\"a\":{\"2\":2,\"2\"}}\n[1 3] '{\"a\":{\"1\":1,\"x\":2}}'\n[5 5] -\n"},
    {"a int", "[1]\n{\"a\":1,}\n{\"a\":\n{\"a\":2}\n", "![1]\n!{\"a\":1,}\n!{\"a\":\n2 -\n"},
};

typedef struct {
    field schema;
    parser *parser;
    buf text, got;
} fixture;

static parsed parse(fixture *f, const char *schema, const char *input) {
    error err;
    CHECK(schema_parse(span_of(schema), &f->schema, &err), "%s", err.text);
    field_add(&f->schema, EXTRA_COLUMN, TYPE_STRING);
    f->parser = parser_new(&(parser_options){.schema = &f->schema, .memory = 64 * MIB});
    buf_add_text(&f->text, input);
    size_t offset = 0;
    parsed done = parser_parse(f->parser, &(record_text){f->text.ptr, f->text.len, false}, &offset);
    CHECK(offset == f->text.len, "stopped at %zu of %s", offset, input);
    for (size_t i = 0; i < done.reject_count; i++)
        buf_printf(&f->got, "!%.*s\n", (int)done.rejects[i].len, input + done.rejects[i].offset);
    return done;
}

static void fixture_free(fixture *f) {
    parser_free(f->parser);
    field_free(&f->schema);
    buf_free(&f->text);
    buf_free(&f->got);
}

static void gives_the_right_rows(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        fixture f = {0};
        add_batch(&f.got, parse(&f, cases[i].schema, cases[i].input).batch);
        CHECK(strcmp(buf_text(&f.got), cases[i].want) == 0, "%s on %s gave\n%s",
              isa_name(isa_active), cases[i].input, buf_text(&f.got));
        fixture_free(&f);
    }
}

static void packed_rows_come_back_the_same(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        fixture f = {0};
        const batch *b = parse(&f, cases[i].schema, cases[i].input).batch;
        row_packer packer = {0};
        buf packed = {0};
        packer_start(&packer, b, f.schema.child_count);
        for (size_t row = 0; row < b->rows; row++)
            packer_next(&packer, &packed);
        batch copy;
        batch_init(&copy, &f.schema);
        unpack_rows(&(span){packed.ptr, packed.len}, &copy);
        add_batch(&f.got, &copy);
        CHECK(strcmp(buf_text(&f.got), cases[i].want) == 0, "%s gave\n%s", cases[i].input,
              buf_text(&f.got));
        batch_free(&copy);
        buf_free(&packed);
        packer_free(&packer);
        fixture_free(&f);
    }
}

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static void numbers_of_every_length_match_the_c_library(void) {
    uint64_t seed = 1;
    for (int round = 0; round < 6000; round++) {
        char number[80] = "-";
        size_t len = next_random(&seed) % 2, whole = 1 + next_random(&seed) % 36;
        size_t decimals = next_random(&seed) % 2 ? next_random(&seed) % 36 : 0;
        for (size_t i = 0; i < whole + decimals; i++) {
            if (i == whole)
                number[len++] = '.';
            bool leads = i == 0 && whole > 1;
            number[len++] = (char)('0' + leads + next_random(&seed) % (10U - leads));
        }
        char *input = text_format("%*s{\"d\":%s,\"i\":%s}", round % 8, "", number, number);
        fixture f = {0};
        const column *c = parse(&f, "d double, i bigint", input).batch->root.children;
        CHECK(c[0].count == 1 && *(double *)c[0].values == strtod(number, NULL), "%s", number);
        if (!decimals && whole < 19)
            CHECK(c[1].count == 1 && *(int64_t *)c[1].values == strtoll(number, NULL, 10), "%s",
                  number);
        fixture_free(&f);
        free(input);
    }
}

static void strings_end_in_any_lane(void) {
    for (int len = 0; len < 140; len++) {
        char *input = text_format("{\"s\":\"%*s\"}{\"s\":\"%*s\\\"\"}{\"s\":\"%*s\t\"}", len, "",
                                  len, "", len, "");
        fixture f = {0};
        parsed done = parse(&f, "s string", input);
        const span *texts = done.batch->root.children[0].values;
        CHECK(done.batch->rows == 2 && done.reject_count == 1 && texts[0].len == (size_t)len &&
                  texts[1].len == (size_t)len + 1,
              "%s: %d spaces", isa_name(isa_active), len);
        fixture_free(&f);
        free(input);
    }
}

static void only_hex_digits_follow_a_u(void) {
    for (size_t place = 2; place < 6; place++) {
        for (int byte = 0; byte < 256; byte++) {
            uint8_t escape[] = "\\u0aF9";
            escape[place] = (uint8_t)byte;
            CHECK(escape_length(escape) == (isxdigit(byte) ? 6 : 0), "byte %d at %zu", byte, place);
        }
    }
}

int main(void) {
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = which;
        RUN(gives_the_right_rows);
        RUN(numbers_of_every_length_match_the_c_library);
        RUN(strings_end_in_any_lane);
    }
    RUN(only_hex_digits_follow_a_u);
    RUN(packed_rows_come_back_the_same);
    return test_summary();
}
