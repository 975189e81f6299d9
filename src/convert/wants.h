/* wants.h: the places in the records that reshaping options speak of, as a tree, and what follows
 * from it for the parser, the survey and the schema. Arrays are seen through, as in a guide. */
#pragma once

#include "base/arena.h"
#include "schema/field.h"
#include "json/guide.h"
#include "json/path.h"

typedef struct want want;
struct want {
    span key; /* padded; among READ_POSITIONS, the digits */
    reading reads;
    bool is_partial;    /* see guide.h */
    bool lists_keys;    /* a pivot whose fields are just its members */
    bool is_column;     /* even if no record has it */
    bool is_pin;        /* it only says which type a key has, should it turn up */
    const field *type;  /* or NULL */
    const char *option; /* to name if nothing matches it, as in "--select"; or NULL */
    want *members;
    size_t member_count;
};

/* The member with exactly this key; or NULL. */
want *want_find(const want *parent, span key);

/* The same, or else the first whose key differs only in case. */
const want *want_match(const want *parent, span key);

/* The pointer, like those to its siblings, holds until the next one is added. */
want *want_add(want *parent, want member);

want want_copy(const want *w);
void want_free(want *w);

/* Whether it, or anything below it, is read in that way. */
bool want_has_reading(const want *w, reading reads);

/* What the parser follows, or what the survey does. Its nodes are in `memory`. */
guide want_guide(const want *root, bool for_survey, arena *memory);

/* The fields that placeholders get lie in these ranges of ids, above any that a schema reaches. */
enum {
    FIRST_WAITING_ID = 1 << 27,  /* a column that has no value to tell its type from */
    FIRST_SCAFFOLD_ID = 1 << 28, /* only there so that the parser can follow its guide */
    FIRST_BUILT_ID = 1 << 29,    /* stands for nothing in the records */
};

/* See reshape_narrow_schema. */
void wants_narrow(const want *root, field *schema);

/* Whether records could add to `schema`. `is_closed` says that only the options can ask for that.
 */
bool wants_are_open(const want *root, const field *schema, bool is_closed);

/* Makes what was inferred on top of `base` follow the options: it gets the types that they give,
 * and loses the fields that they, or `is_closed`, keep out. */
void wants_settle(const want *root, field *inferred, const field *base, bool is_closed,
                  bool for_table);

/* Adds a string field for each place that the parser needs and `schema` lacks. */
void wants_add_placeholders(const want *root, field *schema, bool is_guess);

/* Removes, at any depth, the scalars whose ids are from `first` up to FIRST_BUILT_ID, and whatever
 * that leaves empty. */
void placeholders_remove(field *schema, int32_t first);

/* The field that a path leads to, through structs; or NULL. */
field *field_at(const field *schema, json_path path);
