/* write_pass.h: one pass from records or batches to files, with a schema already chosen. */
#pragma once

#include "convert/convert.h"
#include "convert/layout.h"

typedef struct {
    bool is_guess;      /* the layout's types may be wrong */
    bool expects_extra; /* for a format that has to know before the first row */
} assumptions;

/* If a record contradicts what is assumed, this fails with ERR_CONFLICT, leaves
 * nothing staged and does not touch `result`. Otherwise it fills all but the result's schemas. */
MUST_USE bool write_records(source *from, const layout *l, assumptions assumed,
                            const convert_options *options, const staging *to,
                            convert_result *result, error *err);

/* `schema` is the files', with ids. Any columns that the batches have after those name folders. */
MUST_USE bool write_batches(batch_source *from, const field *schema, const convert_options *options,
                            const staging *to, convert_result *result, error *err);
