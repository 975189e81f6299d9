/* Any bytes, as records. Every instruction set must give the same Parquet and the same rejects,
 * and the survey must count exactly the records that the parser accepts. The same holds under a
 * guide, which must not change what is accepted. */
#include "base/isa.h"
#include "base/memory.h"
#include "format/format.h"
#include "fuzz.h"
#include "json/infer.h"
#include "json/pairs.h"
#include "json/parser.h"

#define DECLARED                                                                                   \
    "s string, b boolean, y tinyint, i int, n bigint, f float, d double, c decimal(9,2), "         \
    "w decimal(38,10), x binary, t timestamp, e date, a array<array<int>>, "                       \
    "o struct<s:string,n:bigint,a:array<struct<s:string,d:double>>>, "                             \
    "m map<string,array<string>>, k map<int,struct<n:bigint>>"

/* For the guides below. */
#define DECLARED_GUIDED                                                                            \
    "p struct<s:string,n:bigint,d:double,f:float,c:decimal(9,2),t:timestamp,a:array<int>,"         \
    "n_index:int,p:struct<s:string>>, a array<struct<p:struct<s:string,n:bigint>>>, "              \
    "o struct<s:string>"

#define MEMBERS(...)                                                                               \
    .members = (guide[]){__VA_ARGS__},                                                             \
    .member_count = sizeof((guide[]){__VA_ARGS__}) / sizeof(guide)
#define KEY(name)                                                                                  \
    .key = {(const uint8_t *)&(PADDING_TEXT name PADDING_TEXT)[PADDING], sizeof(name) - 1}
#define TWICE(text) text text
#define PADDING_TEXT TWICE(TWICE(TWICE("                ")))
_Static_assert(sizeof PADDING_TEXT == PADDING + 1, "keys are padded");

static const guide pivots = {MEMBERS({KEY("p"), READ_PAIRS, MEMBERS({KEY("p"), READ_PAIRS})},
                                     {KEY("a"), READ_ELEMENTS, MEMBERS({KEY("p"), READ_PAIRS})},
                                     {KEY("o"), MEMBERS({KEY("p"), READ_PAIRS})})};

static const guide selection = {
    .is_partial = true,
    MEMBERS({KEY("p"), READ_PAIRS, true, MEMBERS({KEY("s")}, {KEY("n_index")})},
            {KEY("a"), READ_ELEMENTS, true, MEMBERS({KEY("p"), READ_PAIRS})},
            {KEY("o"), READ_AS_IS, true, MEMBERS({KEY("s")})},
            {KEY("n"), READ_POSITIONS, true,
             MEMBERS({KEY("0")}, {KEY("2"), READ_AS_IS, true, MEMBERS({KEY("s")})})})};

typedef struct {
    span text;
    bool in_array;
    const guide *how;
} input;

typedef struct {
    buf parquet;
    buf accepted; /* the text, with spaces for the rejected records */
    bool has_extra;
} outcome;

static void outcome_free(outcome *o) {
    buf_free(&o->parquet);
    buf_free(&o->accepted);
}

/* Exactly the padding that is promised, and full of bytes that would mislead. */
static record_text padded_copy(span text, bool in_array) {
    size_t size = PADDING + text.len + PADDING;
    uint8_t *memory = allocate(size);
    for (size_t i = 0; i < size; i++)
        memory[i] = (uint8_t)"1\"}\\\xc3"[(i + text.len) % 5];
    memcpy(memory + PADDING, text.ptr, text.len);
    return (record_text){memory + PADDING, text.len, in_array};
}

static void encode_block(encoder *e, const format_options *options, buf *out) {
    format_parquet.header(options, out);
    block rows = e->take(e);
    placed_block placed = {out->len, rows.notes};
    for (size_t i = 0; i < rows.part_count; i++)
        buf_add_span(out, rows.parts[i]);
    format_parquet.footer(options, options->schema->child_count, &placed, rows.rows > 0, out->len,
                          out);
}

/* The rewritten record is one valid record, with no pairs left to rewrite. */
static void require_rewriting(span record, const guide *how) {
    static field no_columns;
    if (!no_columns.child_count) {
        no_columns.kind = TYPE_STRUCT;
        complete_schema(&no_columns);
    }
    buf once = {0}, twice = {0};
    pairs_rewrite(record, how, &once);
    record_text rewritten = padded_copy(buf_span(&once), false);
    parser *p = parser_new(&(parser_options){.schema = &no_columns, .memory = 256 * MIB});
    size_t offset = 0;
    parsed got = parser_parse(p, &rewritten, &offset);
    REQUIRE(got.batch->rows == 1 && !got.reject_count && offset == once.len);
    pairs_rewrite((span){rewritten.text, rewritten.len}, how, &twice);
    REQUIRE(span_equal(buf_span(&once), buf_span(&twice)));
    parser_free(p);
    free(rewritten.text - PADDING);
    buf_free(&once);
    buf_free(&twice);
}

static outcome parse(input in, const field *schema) {
    outcome o = {0};
    buf_add_span(&o.accepted, in.text);
    record_text records = padded_copy(in.text, in.in_array);
    format_options options = {schema, CODEC_NONE};
    encoder *e = format_parquet.new_encoder(&options);
    parser *p = parser_new(&(parser_options){
        .schema = schema, .guide = in.how, .notes_records = true, .memory = 256 * MIB});
    for (size_t offset = 0; offset < records.len;) {
        parsed got = parser_parse(p, &records, &offset);
        e->add(e, got.batch);
        o.has_extra |= got.batch->root.children[schema->child_count - 1].count > 0;
        if (in.how == &pivots && got.batch->rows)
            require_rewriting(got.records[got.batch->rows - 1], in.how);
        for (size_t i = 0; i < got.reject_count; i++) {
            const parser_reject *reject = &got.rejects[i];
            REQUIRE(reject->len > 0 && reject->offset + reject->len <= offset);
            memset(o.accepted.ptr + reject->offset, ' ', reject->len);
        }
    }
    encode_block(e, &options, &o.parquet);
    REQUIRE(memcmp(records.text, in.text.ptr, in.text.len) == 0);
    parser_free(p);
    e->free(e);
    free(records.text - PADDING);
    return o;
}

/* Also appends the schema's text to `printed`. */
static inference infer(input in, buf *printed) {
    record_text records = padded_copy(in.text, in.in_array);
    survey *s = survey_new(in.how);
    survey_add(s, &records, (input_position){0});
    inference result = survey_resolve(s, &(infer_options){0});
    schema_print(&result.schema, printed);
    complete_schema(&result.schema);
    survey_free(s);
    free(records.text - PADDING);
    return result;
}

static void require_inference(input in, const buf *expected) {
    buf printed = {0};
    inference result = infer(in, &printed);
    REQUIRE(span_equal(buf_span(&printed), buf_span(expected)));
    inference_free(&result);
    buf_free(&printed);
}

static input accepted_part(input in, const outcome *o) {
    return (input){buf_span(&o->accepted), in.in_array, in.how};
}

static outcome parse_every_way(input in, const field *schema) {
    isa_active = ISA_PORTABLE;
    outcome first = parse(in, schema);
    /* A rejected record leaves no trace. */
    outcome clean = parse(accepted_part(in, &first), schema);
    REQUIRE(span_equal(buf_span(&clean.parquet), buf_span(&first.parquet)));
    outcome_free(&clean);
    for (isa_active++; isa_active < ISA_COUNT; isa_active++) {
        if (!isa_supported(isa_active))
            continue;
        outcome other = parse(in, schema);
        REQUIRE(span_equal(buf_span(&other.accepted), buf_span(&first.accepted)));
        REQUIRE(span_equal(buf_span(&other.parquet), buf_span(&first.parquet)));
        outcome_free(&other);
    }
    return first;
}

/* Returns the accepted text. */
static buf check(input in, const char *declaration) {
    isa_active = ISA_PORTABLE;
    buf printed = {0};
    inference inferred = infer(in, &printed);
    field declared = schema_of(declaration);
    complete_schema(&declared);

    outcome as_declared = parse_every_way(in, &declared);
    outcome as_inferred = parse_every_way(in, &inferred.schema);
    /* There is a column beside _extra exactly if an accepted record has a key. */
    bool has_key = in.text.len && memchr(as_declared.accepted.ptr, '"', in.text.len);
    REQUIRE(in.how || has_key == (inferred.schema.child_count > 1));
    REQUIRE(inferred.has_strays || !as_inferred.has_extra);
    REQUIRE(span_equal(buf_span(&as_declared.accepted), buf_span(&as_inferred.accepted)));
    for (isa_active = ISA_PORTABLE; isa_active < ISA_COUNT; isa_active++) {
        if (!isa_supported(isa_active))
            continue;
        require_inference(in, &printed);
        require_inference(accepted_part(in, &as_declared), &printed);
    }
    outcome_free(&as_inferred);
    buf_free(&as_declared.parquet);
    field_free(&declared);
    inference_free(&inferred);
    buf_free(&printed);
    return as_declared.accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool in_array = size > 0 && data[0] == '[';
    span text = {data + in_array, size - in_array};
    buf plain = check((input){text, in_array, NULL}, DECLARED);
    buf guided = check((input){text, in_array, size % 2 ? &pivots : &selection}, DECLARED_GUIDED);
    REQUIRE(span_equal(buf_span(&plain), buf_span(&guided)));
    buf_free(&plain);
    buf_free(&guided);
    return 0;
}
