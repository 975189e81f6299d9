/* unmatched.h: finds the paths of reshaping options that no record had. */
#pragma once

#include "convert/convert.h"
#include "convert/shaping.h"
#include "json/parser.h"

/* The keys that records had at each want. A zeroed one is empty. */
typedef struct keys_met keys_met;
struct keys_met {
    name_table keys;
    keys_met *members; /* beside the want's, or NULL */
};

void keys_met_add(keys_met *met, const want *root, parser *p);
void keys_met_free(keys_met *met, const want *root);

/* Adds a note for each, with the nearest key that there was. `formula_matches` says, for each of
 * the shape's formulas, whether a row had its path. */
void unmatched_report(const keys_met *met, const shaping *plan, const bool *formula_matches,
                      convert_result *result);
