/* Any text, as the Expression of GetPartitions. No partition may match both it and its negation,
 * and one without NULLs must match one of them. */
#include "base/memory.h"
#include "fuzz.h"
#include "server/aws/glue/expression.h"

#define KEYS "s string, n int, m decimal(9,2), r double, b boolean, d date, t timestamp"
#define FULL "s=a%2Fé/n=07/m=1.50/r=NaN/b=true/d=2024-02-29/t=2024-02-29 10%3A00%3A00/"
#define SPARSE "s=__HIVE_DEFAULT_PARTITION__/n=-1/"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    field keys = schema_of(KEYS);
    char *text = text_from_span((span){data, size}), *opposite = text_format("NOT (%s)", text);
    error err;
    glue_expression *e = glue_expression_parse(text, &keys, &err);
    REQUIRE(e || err.code == ERR_USAGE);
    glue_expression *negated = e ? glue_expression_parse(opposite, &keys, &err) : NULL;
    if (negated) {
        REQUIRE(glue_expression_matches(e, FULL) != glue_expression_matches(negated, FULL));
        REQUIRE(!glue_expression_matches(e, SPARSE) || !glue_expression_matches(negated, SPARSE));
    }
    glue_expression_free(negated);
    glue_expression_free(e);
    free(opposite);
    free(text);
    field_free(&keys);
    return 0;
}
