/* formula_survey.h: shows a survey the results of a shape's formulas, as if each row were a record
 * that has them in the struct FORMULAS_KEY. One thread uses it at a time. */
#pragma once

#include "convert/convert.h"
#include "convert/shape.h"

typedef struct formula_survey formula_survey;

formula_survey *formula_survey_new(const shape *how, const convert_options *options, error *err);
void formula_survey_free(formula_survey *f);

/* `input` is `$path`. */
void formula_survey_add(formula_survey *f, const piece *p, const char *input, survey *into);
