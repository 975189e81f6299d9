/* template.h: the values in a CloudFormation template, with its functions worked out. Errors are
 * ERR_INPUT. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

/* Fill in the first three and zero the rest. Every scalar in `root` is a string or null. */
typedef struct {
    json_t *root;
    /* Names and their values. They stand for a parameter, a pseudo parameter, a resource's name or
     * another stack's export. */
    const json_t *given;
    buf *notes; /* gets a line for each name that had to be made up */

    size_t depth, work;
} template;

/* Gives a new copy of a resource's properties; a null if its condition is false. */
MUST_USE json_t *template_properties(template *t, const char *logical_id, error *err);
