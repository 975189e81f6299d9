/* receipts.h: how one process learns whether another, which may have been killed at any moment,
 * changed the catalog. The receipt is written by the very transaction that makes the change. */
#pragma once

#include "catalog/catalog.h"

/* Names this process's receipt. Call it before any thread starts. The name is borrowed. */
void catalog_leave_receipts(const char *name);

MUST_USE bool catalog_has_receipt(catalog *c, const char *name, bool *out, error *err);
MUST_USE bool catalog_forget_receipt(catalog *c, const char *name, error *err);

/* All but those that are named after an Athena execution. */
MUST_USE bool catalog_forget_stray_receipts(catalog *c, error *err);

/* For the one transaction that makes a statement's change, and not for the upkeep around it, which
 * a statement that fails does too. It does nothing in a process whose receipt has no name. */
MUST_USE bool catalog_add_receipt(catalog *c, error *err);
