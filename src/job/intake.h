/* intake.h: a command's inputs as a source of records. They are all JSON or all Parquet, as the
 * first bytes of the first one say. */
#pragma once

#include "convert/convert.h"
#include "store/input.h"

/* It must not move once open. A zeroed one is safe to close. */
typedef struct {
    source *records;
    /* Those given. For Parquet the files' own types are declared, as far as the given ones leave
     * room for new fields, and the reader's share is taken from `memory`. */
    convert_options options;
    struct parquet_inputs *parquet; /* NULL for JSON */
} intake;

/* `inputs` must outlive it, and each gets its `end`. `given` are settled. */
MUST_USE bool intake_open(intake *in, input_list *inputs, const convert_options *given,
                          const char *scratch_folder, error *err);

/* convert_records, but Parquet that only changes its format is not parsed. */
MUST_USE bool intake_convert(intake *in, const staging *to, convert_result *result, error *err);

/* convert_infer, but Parquet that is not reshaped has only its schema read. */
MUST_USE bool intake_infer(intake *in, convert_result *result, error *err);

/* Makes the result of a conversion of `records` count the bytes of Parquet, not of its text. */
void intake_count_bytes(const intake *in, convert_result *result);
void intake_close(intake *in);
