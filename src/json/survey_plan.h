/* survey_plan.h: decides which of a survey's nodes become fields. Private to inference. */
#pragma once

#include "json/survey.h"

/* Puts members in first-seen order, merges the spellings that share a column, binds nodes to the
 * fields of `options->base`, and keeps the schema within MAX_LEAVES. Afterwards a member that
 * has no `base` becomes a new field, unless it `is_left_out`. */
void survey_plan(survey *s, const infer_options *options);

/* The type of the node's base if it has one, and otherwise what its values call for. */
type_kind node_type(const survey_node *n);

/* The node for the elements or values of an array or map, or NULL. */
survey_node *node_content(const survey_node *n);

/* Whether every value is null or {}. */
bool node_is_untyped(const survey_node *n);
