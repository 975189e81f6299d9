/* receipts.h: how one process learns whether another, which may have been killed at any moment,
 * changed the catalog. The receipt is written by the very transaction that makes the change. */
#pragma once

#include "catalog/catalog.h"

/* From now on each transaction of this process that changes anything leaves this receipt. Call it
 * before any thread starts. The name is borrowed. */
void catalog_leave_receipts(const char *name);

MUST_USE bool catalog_has_receipt(catalog *c, const char *name, bool *out, error *err);
MUST_USE bool catalog_forget_receipt(catalog *c, const char *name, error *err);

/* For catalog_end. */
MUST_USE bool catalog_add_receipt(catalog *c, error *err);
