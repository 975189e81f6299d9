/* s3_store.h: a prefix in a real bucket as a store. */
#pragma once

#include "store/s3_xml.h"
#include "store/store.h"

store *s3_store_open(const char *url);

/* Gives `visit` each object whose URL starts with `url`, with its whole key, in the order of the
 * keys, until it returns false. */
MUST_USE bool s3_list(const char *url, bool (*visit)(void *context, const s3_object *object),
                      void *context, error *err);
