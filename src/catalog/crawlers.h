/* crawlers.h: Glue's crawlers, each as the JSON that GetCrawler shows. */
#pragma once

#include <jansson.h>

#include "catalog/catalog.h"

/* ERR_NOT_FOUND if there is none. */
MUST_USE bool catalog_get_crawler(catalog *c, const char *name, json_t **out, error *err);

/* Gives `visit` the names from `from` on, in order, until it returns false. */
MUST_USE bool catalog_visit_crawlers(catalog *c, const char *from,
                                     bool (*visit)(void *context, const char *name), void *context,
                                     error *err);

/* For use in a write transaction. Puts `crawler`, or with NULL nothing, in place of what had that
 * name. */
MUST_USE bool catalog_set_crawler(catalog *c, const char *name, const json_t *crawler, error *err);
