/* objects.h: finds the objects of a bucket, real or local. */
#pragma once

#include "store/input.h"

/* The object with this URL. ERR_NOT_FOUND if there is none. */
MUST_USE bool object_find(const char *url, input *out, error *err);

/* Lists the objects whose URLs start with `start`, in the order of their URLs, up to `limit` of
 * those that `wants` takes. */
MUST_USE bool objects_list(const char *start, bool (*wants)(void *context, const char *url),
                           void *context, size_t limit, input_list *out, error *err);

/* What an argument names: one object, all under a prefix, or the matches of a glob, by the rules of
 * inputs_list. */
MUST_USE bool objects_match(const char *argument, input_list *out, error *err);
