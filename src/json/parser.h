/* parser.h: JSON records to a batch of columns, directed by a schema. It builds no document tree:
 * each value goes straight to its column. One thread uses a parser at a time.
 *
 * The batch has the record's columns, then _extra, then one column for each tap. */
#pragma once

#include "base/isa.h"
#include "base/names.h"
#include "base/zone.h"
#include "column/batch.h"
#include "json/guide.h"
#include "json/path.h"
#include "json/records.h"
#include "json/serde.h"

/* Fills a scalar column of the batch from a path in the record, or from a program. */
typedef struct {
    json_path path;
    bool is_arrival; /* in place of a path: the timestamp, or local date, of the record's arrival */
    span given_key; /* or in place of it: the partition key of this name in the part's annotation */
    /* The column holds the value whole, so one with no other column need not go to _extra. */
    bool keeps_value;
    /* Used instead of `path` if set. Gives the value as padded JSON text followed by a NUL, valid
     * until its next call; or nothing, for NULL. */
    span (*compute)(void *context, span record);
    void *context;
    /* If set, `compute` needs only the members with these exact keys, and may get no others. */
    const name_table *reads;
    /* If set, a string that it refuses does not fit the column. */
    bool (*accepts)(const field *column, span text, size_t room);
    size_t room;
} parser_tap;

typedef struct {
    const field *schema; /* of the batch */
    const guide *guide;  /* of the record, whose readings the schema agrees with; or NULL */
    bool notes_records;  /* see `parsed` */
    const parser_tap *taps;
    size_t tap_count;
    const zone *timezone;
    /* The schema may be incomplete, so stop at the first record that would change it. */
    bool is_guess;
    bool null_adds_field; /* with is_guess: an unknown key counts even if its value is null */
    size_t memory;        /* a record whose columns would take more is rejected */
    int64_t now;          /* the arrival of records that are in no part */

    /* Firehose's rules, for text in parts: see convert_options. `serde` works on any text. With
     * `is_verbatim` the batch has one column before _extra. */
    serde_options serde;
    bool keeps_dropped_keys, is_verbatim, requires_keys;
} parser_options;

typedef struct {
    size_t offset, len;      /* in the text */
    const record_part *part; /* or NULL */
    const char *kind;
    char reason[240];
} parser_reject;

/* Whether the parser would take the record at `start`, in text that a NUL follows. Sets the place
 * of `out`, and if it would not, the kind and the reason too. */
ISA_DECLARE(bool, check_record, const record_text *records, size_t start, parser_reject *out);

typedef struct {
    const batch *batch; /* it may have no rows */
    const parser_reject *rejects;
    size_t reject_count;
    bool is_contradicted;    /* the guess is wrong, and the rest of this means nothing */
    const int64_t *arrivals; /* of each row, if the text has parts */
    const span *records;     /* each row's own text, with `notes_records` */
} parsed;

typedef struct {
    name_table extra_paths; /* as in `items[].hue`; past 1,000 of them, the rest share one */
    uint64_t *extra_counts; /* beside `extra_paths` */
    uint64_t half_pairs;    /* lone surrogates that became U+FFFD */
    uint64_t whole_records, dropped_keys; /* by Firehose's rules */
} parser_totals;

/* Counts values at `path` that went to _extra. */
void parser_totals_count(parser_totals *totals, span path, uint64_t values);

typedef struct parser parser;

/* What `options` points to must outlive the parser. */
parser *parser_new(const parser_options *options);
void parser_free(parser *p);

/* Parses from `*offset`, which starts at 0, to the end of the text or of a full batch, and moves
 * `*offset` on. Call it until that is `records->len`. The result holds until the next call. */
parsed parser_parse(parser *p, const record_text *records, size_t *offset);

/* Rows that no record stands behind one to one. */
typedef struct {
    size_t count;
    const span *texts;       /* what each gives the taps' programs; or NULL */
    const int64_t *arrivals; /* or NULL */
    const column *extra;     /* their _extra so far, to which the taps' misfits are added */
} computed_rows;

/* For a parser whose only columns are _extra and taps without paths: fills those for every row. */
parsed parser_compute(parser *p, const computed_rows *rows);

const parser_totals *parser_totals_of(const parser *p);

/* Adds to `out` the keys, with or without a column, that the records so far had in the struct at
 * `path`. Arrays are seen through, as in a guide. Of very many keys it gives those with a column,
 * and some others. It may add none if the schema has no such struct. */
void parser_keys_met(parser *p, json_path path, name_table *out);
