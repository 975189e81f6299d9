#include "catalog/receipts.h"

#include "catalog/sql.h"

static const char *own_receipt;

void catalog_leave_receipts(const char *name) {
    own_receipt = name;
}

bool catalog_add_receipt(catalog *c, error *err) {
    return !own_receipt || sql_run(c, "INSERT INTO receipts VALUES ($1) ON CONFLICT DO NOTHING",
                                   WITH(TEXT(own_receipt)), err);
}

bool catalog_has_receipt(catalog *c, const char *name, bool *out, error *err) {
    int64_t count = 0;
    bool ok = sql_get_number(c, "SELECT count(*) FROM receipts WHERE name = $1", WITH(TEXT(name)),
                             &count, err);
    *out = count > 0;
    return ok;
}

bool catalog_forget_receipt(catalog *c, const char *name, error *err) {
    return sql_run(c, "DELETE FROM receipts WHERE name = $1", WITH(TEXT(name)), err);
}

bool catalog_forget_stray_receipts(catalog *c, error *err) {
    return sql_run(c, "DELETE FROM receipts WHERE name NOT IN (SELECT id FROM executions)",
                   NO_ARGUMENTS, err);
}
