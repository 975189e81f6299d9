/* rewriter.h: what every step of turning another dialect into DuckDB's SQL shares: the user's text,
 * memory that lasts until the end, and the first refusal. After a refusal the steps go on with
 * placeholders, and do no more work, so only loops have to look at `has_failed`. */
#pragma once

#include "base/arena.h"
#include "query/rewrite/translation.h"

enum { MAX_QUERY_BYTES = 262144, MAX_QUERY_NESTING = 200 };

/* Set `text` and `err`, and zero the rest. */
struct rewriter {
    span text;
    error *err;
    bool has_failed;
    arena memory;
    size_t spent; /* bytes of SQL written so far, drafts included */
    size_t depth;
    text_place current; /* blamed when a limit is passed */
};

void rewriter_free(rewriter *r);

/* Fails with ERR_INPUT, unless it has failed before. Returns "". */
PRINTF(3) const char *refuse(rewriter *r, text_place at, const char *format, ...);

/* Puts "line L:C: " before the error's text, and that line of `text` after it. */
void error_add_place(error *err, span text, text_place at);

/* Counts one level of nesting, until `r->depth--`. False, with nothing counted, after a failure. */
MUST_USE bool rewriter_descend(rewriter *r, text_place at);

/* Refuses an expression that has grown out of all proportion to the query, as happens when nested
 * parts each repeat what is inside them. */
void rewriter_check_growth(rewriter *r, const char *expression, text_place at);

/* These give text that the rewriter owns, or "" once too much has been written. */
PRINTF(2) const char *sql_format(rewriter *r, const char *format, ...);
const char *sql_keep(rewriter *r, buf *sql); /* frees `sql` */
const char *sql_name(rewriter *r, const char *name);
const char *sql_string(rewriter *r, const char *text);
const char *lower_case(rewriter *r, const char *text);

/* As PUSH, for an array in the rewriter's memory. */
#define APPEND(r, array, count)                                                                    \
    ((array) = rewriter_make_room(r, array, count, sizeof(__typeof__(*(array)))),                  \
     &(array)[(count)++])
void *rewriter_make_room(rewriter *r, void *array, size_t count, size_t element_size);
