/* jq_program.h: an expression that libjq runs on each record. One thread uses it at a time. */
#pragma once

#include "base/error.h"
#include "base/names.h"

typedef struct jq_program jq_program;

/* A program that does not compile is ERR_USAGE, in jq's own words. */
jq_program *jq_program_new(const char *text, error *err);
void jq_program_free(jq_program *p);

/* The keys of the only members that it can see; or NULL, if it may use the whole record. */
const name_table *jq_program_reads(const jq_program *p);

/* Sets `$path`. */
void jq_program_set_path(jq_program *p, const char *path);

/* For a padded record. The first result as padded JSON text followed by a NUL, valid until the next
 * call; nothing if there is no result or the program fails. `program` is a jq_program. */
span jq_program_run(void *program, span record);

/* Why the program first failed on a record; or NULL. */
const char *jq_program_first_failure(const jq_program *p);
