/* hcl.h: values in Terraform's language. Text stays text, whatever is in it. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* Appends what goes between the quotes of a string. */
void hcl_add_escaped(buf *out, const char *text);

/* Appends a string or null, or lists and objects of them, laid out as `terraform fmt` would at this
 * depth. In a string that starts with the folder `location`, `${local.location}` stands for that.
 */
void hcl_add_value(buf *out, json_t *value, const char *location, int depth);
