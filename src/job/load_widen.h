/* load_widen.h: turning a stored bigint field into a double. */
#pragma once

#include "job/load_table.h"
#include "query/reread.h"
#include "table/snapshot.h"

/* Set the first two and zero the rest. */
typedef struct {
    lake *lake;
    const load_target *target;
    struct widening_answer *answers;
    size_t answer_count;
    error failure; /* why a question went unanswered; ERR_NONE if all is well */
} widening;

/* For convert_options.may_widen, with a `widening` as its context. It says yes if the field was not
 * declared and a double can hold each of its stored values exactly, which it reads to find out. */
bool widening_allows(void *context, const field *bigint);
void widening_free(widening *w);

/* Appends the paths of the fields whose type differs, with commas between them. */
void widened_fields(const field *before, const field *after, buf *out);

/* Stages `old` again, under its own key, in the rereader's schema. The caller frees the strings of
 * `out`. */
MUST_USE bool rewrite_file(rereader *reader, const snapshot *s, const snapshot_file *old,
                           const convert_options *options, const char *folder, staged_file *out,
                           error *err);
