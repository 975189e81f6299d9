#include "stream/firehose/lambda.h"

#include <stdlib.h>

#include "base/members.h"
#include "base/units.h"
#include "stream/firehose/config_shapes.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

enum { ARN, RETRIES, ROLE, SIZE, INTERVAL, PARAMETER_COUNT };
enum { MAX_INTERVAL_SECONDS = 900 };

static const char *const names[PARAMETER_COUNT] = {"LambdaArn", "NumberOfRetries", "RoleArn",
                                                   "BufferSizeInMBs", "BufferIntervalInSeconds"};

/* Moves past a word and then some letters, and says how many of those there were. */
static size_t skip(const char **at, const char *word, const char *letters) {
    if (strncmp(*at, word, strlen(word)) != 0)
        return 0;
    size_t len = strspn(*at + strlen(word), letters);
    *at += strlen(word) + len;
    return len;
}

bool lambda_arn_read(const char *arn, region_name *region, error *err) {
    static const char name_letters[] = LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.$";
    const char *at = arn;
    size_t len =
        skip(&at, "arn:", LOWER_AND_DIGITS "-") ? skip(&at, ":lambda:", LOWER_AND_DIGITS "-") : 0;
    *region = (region_name){0};
    memcpy(region->text, at - len, MIN(len, sizeof region->text - 1));
    return (len && len < sizeof region->text && skip(&at, ":", "0123456789") == 12 &&
            skip(&at, ":function:", name_letters) && (!*at || skip(&at, ":", name_letters)) &&
            !*at && at - arn <= 512) ||
           fail(err, ERR_USAGE, "a function's ARN is arn:aws:lambda:REGION:ACCOUNT:function:NAME");
}

static void add_unless_given(json_t *list, const char *name, const char *value) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(member_text(json_array_get(list, i), "ParameterName"), name) == 0)
            return;
    if (*value)
        json_array_append_new(list,
                              json_pack("{ss ss}", "ParameterName", name, "ParameterValue", value));
}

void lambda_processors_settle(json_t *destination) {
    const char *const fallbacks[PARAMETER_COUNT] = {"", "3", member_text(destination, "RoleARN"),
                                                    "1", "60"};
    json_t *list =
        json_object_get(json_object_get(destination, "ProcessingConfiguration"), "Processors");
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *processor = json_array_get(list, i),
               *given = json_object_get(processor, "Parameters");
        for (size_t p = 0; given && p < PARAMETER_COUNT; p++)
            if (strcmp(member_text(processor, "Type"), "Lambda") == 0)
                add_unless_given(given, names[p], fallbacks[p]);
    }
}

static bool read_count(const char *const *values, size_t which, uint64_t most, uint64_t *out,
                       error *err) {
    return (count_parse(values[which], out, err) && *out <= most) ||
           fail(err, ERR_USAGE, "%s must be a whole number from 0 to %s", names[which],
                count_text(most).text);
}

static bool read_size(const char *text, uint64_t *out, error *err) {
    char *end;
    double size = strtod(text, &end);
    if (*end || !(size >= 0.2 && size <= 3))
        return fail(err, ERR_USAGE, "BufferSizeInMBs must be from 0.2 to 3");
    *out = (uint64_t)(size * MIB);
    return true;
}

/* Records go to the function as soon as they come, which is within any interval. */
bool lambda_processor_read(const json_t *processor, firehose_config *c, error *err) {
    const char *values[PARAMETER_COUNT];
    if (!processor_parameters_read(processor, names, PARAMETER_COUNT, values, err))
        return false;
    if (!values[ARN])
        return fail(err, ERR_USAGE, "LambdaArn is required");
    assert(values[SIZE]); /* it has been settled */
    c->lambda.arn = values[ARN];
    return (lambda_arn_read(values[ARN], &(region_name){0}, err) || wrap(err, "LambdaArn")) &&
           read_count(values, RETRIES, MAX_RETRIES, &c->lambda.retries, err) &&
           read_count(values, INTERVAL, MAX_INTERVAL_SECONDS, &(uint64_t){0}, err) &&
           read_size(values[SIZE], &c->lambda.batch_bytes, err);
}
