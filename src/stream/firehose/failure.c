#include "stream/firehose/failure.h"

#include <string.h>

static const struct {
    const char *kind, *code;
} failures[FAILURE_COUNT] = {
    [FAILURE_STATUS] = {"transform-failed", "Lambda.ProcessingFailedStatus"},
    [FAILURE_FUNCTION] = {"transform-error", "Lambda.FunctionError"},
    [FAILURE_MISSING_ID] = {"transform-missing-id", "Lambda.MissingRecordId"},
    [FAILURE_REPEATED_ID] = {"transform-repeated-id", "Lambda.DuplicatedRecordId"},
    [FAILURE_FORMAT] = {"transform-format", "Lambda.InvalidReturnFormat"},
    [FAILURE_INVOCATION] = {"transform-unreached", "Lambda.InvokeFailed"},
    [FAILURE_SIZE] = {"transform-size", "Lambda.PayloadTooLarge"},
    [FAILURE_DECOMPRESSION] = {KIND_DECOMPRESSION},
    [FAILURE_ENVELOPE] = {KIND_ENVELOPE},
};

const char *failure_kind(transform_failure failure) {
    return failures[failure].kind;
}

const char *failure_error_code(const char *kind) {
    for (size_t i = 0; i < FAILURE_COUNT; i++)
        if (strcmp(kind, failures[i].kind) == 0)
            return failures[i].code;
    return NULL;
}
