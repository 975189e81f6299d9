/* survey_pass.h: passes over a source that only look at its types. `how` is the shape that the
 * records will be given, or NULL. */
#pragma once

#include "convert/convert.h"
#include "convert/shape.h"

/* Infers from the start of the input. `*is_whole` says that there was no more, and so that the
 * result is no guess. */
MUST_USE bool infer_from_sample(source *from, const convert_options *options, const shape *how,
                                infer_options rules, inference *out, bool *is_whole, error *err);

/* Infers from all of the input, on every thread. */
MUST_USE bool infer_from_all(source *from, const convert_options *options, const shape *how,
                             infer_options rules, inference *out, error *err);
