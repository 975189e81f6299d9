/* parser_state.h: what the parser's files share. Private to them. */
#pragma once

#include "base/isa.h"
#include "json/marks.h"
#include "json/parser.h"
#include "json/plan.h"

typedef struct {
    const parser_tap *tap;
    plan_node *target; /* of the tap's column */
    /* The fields along the path, as far as the schema has structs; or those that it `reads`. The
     * parser notes where their values start, so the tap need not search the record. */
    plan_node **fields;
    size_t field_count;
} plan_tap;

struct parser {
    batch batch;
    plan plan;
    parser_options options;
    column *extra;
    plan_tap *taps;
    size_t row_limit; /* of this batch */
    size_t rows, max_rows;
    bool is_contradicted;
    const uint8_t *text;
    text_marks marks;        /* of the text that values are parsed from */
    const record_part *part; /* being parsed; NULL if the text has none */
    buf arrivals;
    buf records;          /* the span of each row */
    uint64_t entry_count; /* of all pairs arrays so far */

    /* Where the values of this record start that must go to _extra. */
    const uint8_t **misfits;
    size_t misfit_count, misfit_capacity;
    bool met_unknown_null;
    bool is_too_big;
    const char *refusal; /* why a SerDe does not take this record; the field's name ends it */
    const field *refused;
    bool is_all_utf8;     /* of the current text */
    buf computed_misfits; /* members for _extra that have no place in the record */

    parser_reject *rejects;
    size_t reject_count;
    parser_totals totals;
    buf key, unescaped, extra_text, extra_path, record_marks, value_marks, members; /* scratch */
};

/* Notes that the value which starts here goes to _extra. */
void parser_add_misfit(parser *p, const uint8_t *value);

/* Makes room for element number `slot` of an array or map. False if the record is too big. */
MUST_USE bool parser_grow(parser *p, plan_node *container, size_t slot);

/* Parses one value of any kind into a slot, and returns where it ends; or NULL if it is broken. */
ISA_DECLARE(const uint8_t *, parse_any_value, parser *p, plan_node *n, const uint8_t *text,
            size_t slot);

/* The same for an object, and for an array that a guide reads as a struct, from the bracket. */
ISA_DECLARE(const uint8_t *, parse_object, parser *p, plan_node *n, const uint8_t *text,
            size_t slot);
ISA_DECLARE(const uint8_t *, parse_pairs, parser *p, plan_node *n, const uint8_t *text,
            size_t slot);
ISA_DECLARE(const uint8_t *, parse_positions, parser *p, plan_node *n, const uint8_t *text,
            size_t slot);

/* The same for any value of an OP_ABSENT. */
ISA_DECLARE(const uint8_t *, parse_absent, parser *p, plan_node *n, const uint8_t *text);

/* The same for a record, from its opening brace. */
ISA_DECLARE(const uint8_t *, parse_record, parser *p, const uint8_t *text, size_t row);

/* Fills the taps' columns for a record that has just been parsed. */
ISA_DECLARE(void, fill_taps, parser *p, span record, size_t row);

/* As parser_compute, on a cleared batch. */
ISA_DECLARE(parsed, compute_rows, parser *p, const computed_rows *rows);

/* Writes the misfits of a valid record to the row's _extra. */
ISA_DECLARE(void, fill_extra, parser *p, const uint8_t *record, size_t row);

/* As parser_parse, on a cleared batch and a text that ends in NUL. */
ISA_DECLARE(parsed, parse_records, parser *p, const record_text *records, size_t *offset);

/* The key as it is meant, valid until the next call. */
span parser_unescape_key(parser *p, span key);

/* A string as it is meant, in the batch. */
span parser_unescape_string(parser *p, span escaped);
