/* Any bytes, as records. Every instruction set must give the same Parquet and the same rejects,
 * and the survey must count exactly the records that the parser accepts. */
#include "base/isa.h"
#include "base/memory.h"
#include "format/format.h"
#include "fuzz.h"
#include "json/infer.h"
#include "json/parser.h"

#define DECLARED                                                                                   \
    "s string, b boolean, y tinyint, i int, n bigint, f float, d double, c decimal(9,2), "         \
    "w decimal(38,10), x binary, t timestamp, e date, a array<array<int>>, "                       \
    "o struct<s:string,n:bigint,a:array<struct<s:string,d:double>>>, "                             \
    "m map<string,array<string>>, k map<int,struct<n:bigint>>"

typedef struct {
    buf parquet;
    buf accepted; /* the text, with spaces for the rejected records */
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

static outcome parse(span text, bool in_array, const field *schema) {
    outcome o = {0};
    buf_add_span(&o.accepted, text);
    record_text records = padded_copy(text, in_array);
    format_options options = {schema, CODEC_NONE};
    encoder *e = format_parquet.new_encoder(&options);
    parser *p = parser_new(&(parser_options){.schema = schema, .memory = 256 * MIB});
    for (size_t offset = 0; offset < records.len;) {
        parsed got = parser_parse(p, &records, &offset);
        e->add(e, got.batch);
        for (size_t i = 0; i < got.reject_count; i++) {
            const parser_reject *reject = &got.rejects[i];
            REQUIRE(reject->len > 0 && reject->offset + reject->len <= offset);
            memset(o.accepted.ptr + reject->offset, ' ', reject->len);
        }
    }
    encode_block(e, &options, &o.parquet);
    REQUIRE(memcmp(records.text, text.ptr, text.len) == 0);
    parser_free(p);
    e->free(e);
    free(records.text - PADDING);
    return o;
}

/* Also appends the schema's text to `printed`. */
static field infer(span text, bool in_array, buf *printed) {
    record_text records = padded_copy(text, in_array);
    survey *s = survey_new(NULL);
    survey_add(s, &records, (input_position){0});
    inference result = survey_resolve(s, &(infer_options){0});
    field schema = field_copy(&result.schema);
    schema_print(&schema, printed);
    complete_schema(&schema);
    inference_free(&result);
    survey_free(s);
    free(records.text - PADDING);
    return schema;
}

static void require_inference(span text, bool in_array, const buf *expected) {
    buf printed = {0};
    field schema = infer(text, in_array, &printed);
    REQUIRE(span_equal(buf_span(&printed), buf_span(expected)));
    field_free(&schema);
    buf_free(&printed);
}

static outcome parse_every_way(span text, bool in_array, const field *schema) {
    isa_active = ISA_PORTABLE;
    outcome first = parse(text, in_array, schema);
    for (isa_active++; isa_active < ISA_COUNT; isa_active++) {
        if (!isa_supported(isa_active))
            continue;
        outcome other = parse(text, in_array, schema);
        REQUIRE(span_equal(buf_span(&other.accepted), buf_span(&first.accepted)));
        REQUIRE(span_equal(buf_span(&other.parquet), buf_span(&first.parquet)));
        outcome_free(&other);
    }
    return first;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool in_array = size > 0 && data[0] == '[';
    span text = {data + in_array, size - in_array};
    isa_active = ISA_PORTABLE;
    buf printed = {0};
    field inferred = infer(text, in_array, &printed);
    field declared = schema_of(DECLARED);
    complete_schema(&declared);

    outcome as_declared = parse_every_way(text, in_array, &declared);
    outcome as_inferred = parse_every_way(text, in_array, &inferred);
    /* There is a column beside _extra exactly if an accepted record has a key. */
    bool has_key = text.len && memchr(as_declared.accepted.ptr, '"', text.len);
    REQUIRE(has_key == (inferred.child_count > 1));
    REQUIRE(span_equal(buf_span(&as_declared.accepted), buf_span(&as_inferred.accepted)));
    for (isa_active = ISA_PORTABLE; isa_active < ISA_COUNT; isa_active++) {
        if (!isa_supported(isa_active))
            continue;
        require_inference(text, in_array, &printed);
        require_inference(buf_span(&as_declared.accepted), in_array, &printed);
    }
    outcome_free(&as_declared);
    outcome_free(&as_inferred);
    field_free(&declared);
    field_free(&inferred);
    buf_free(&printed);
    return 0;
}
