/* crawler.h: a Glue crawler, which is a crawl for each of its targets. */
#pragma once

#include <jansson.h>

#include "job/sql.h"

/* Checks the input of CreateCrawler, which came over the network. Errors are ERR_USAGE. */
MUST_USE bool crawler_check(json_t *crawler, error *err);

/* The statement that runs a crawler, which is how the server has a child process do it. The caller
 * frees it. */
char *crawler_statement(const char *name);
bool is_crawler_statement(span sql);

/* Each target's crawl is all or nothing, and the first that fails ends the run. */
MUST_USE bool crawler_run(const sql_options *options, span sql, buf *notes, error *err);
