/* tally.h: what the threads of a pass noticed about the values, gathered for the summary. */
#pragma once

#include "base/threads.h"
#include "convert/convert.h"
#include "convert/layout.h"

typedef struct {
    const layout *layout;
    pthread_mutex_t lock;
    parser_totals totals;
    struct {
        atomic_uint_fast64_t null_rows;
        char *jq_failure;
    } keys[MAX_PARTITION_RULES + 1];
} tally;

void tally_init(tally *t, const layout *l);
void tally_free(tally *t);

/* Any thread may call these. */
void tally_batch(tally *t, const batch *b);
void tally_parser(tally *t, const parser_totals *totals);
void tally_jq_failure(tally *t, size_t key, const char *failure);

void tally_report(const tally *t, convert_result *result);
