/* tally.h: what the threads of a pass noticed about the values, gathered for the summary. */
#pragma once

#include "base/threads.h"
#include "convert/convert.h"
#include "convert/layout.h"
#include "convert/unmatched.h"

typedef struct {
    const layout *layout;
    pthread_mutex_t lock;
    parser_totals totals;
    atomic_uint_fast64_t records, extra_rows;
    keys_met keys_met;
    bool *formula_matches; /* see evaluator.h */
    char **formula_failures;
    struct {
        atomic_uint_fast64_t null_rows;
        char *jq_failure;
    } keys[MAX_PARTITION_RULES + 1];
} tally;

void tally_init(tally *t, const layout *l);
void tally_free(tally *t);

/* Any thread may call these. */
void tally_batch(tally *t, const batch *b); /* of the layout */
void tally_parser(tally *t, const parser_totals *totals);
void tally_keys_met(tally *t, parser *p);
void tally_jq_failure(tally *t, size_t key, const char *failure);
void tally_formula(tally *t, size_t index, const char *failure, bool has_matched);

void tally_report(const tally *t, convert_result *result);
