/* evaluator.h: a path or a jq program, run on a row's JSON text. One thread uses it at a time. */
#pragma once

#include "convert/jq_program.h"
#include "json/path.h"

/* A zeroed one is safe to free. */
typedef struct {
    jq_program *program; /* NULL if it has a path */
    json_path path;
    bool has_matched; /* some row had the path */
    buf result, scratch;
} evaluator;

/* `program` is NULL for a path, which is borrowed. */
MUST_USE bool evaluator_init(evaluator *e, const char *program, json_path path, error *err);
void evaluator_free(evaluator *e);

/* Sets `$path`. */
void evaluator_set_input(evaluator *e, const char *path);

/* As a parser_tap's `compute`, whose `context` is the evaluator. */
span evaluator_run(void *context, span text);
