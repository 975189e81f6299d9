/* The mechanism of catalog migrations, with steps of this test's own. */
#include "catalog/migrate.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/stage.h"
#include "catalog/sql.h"
#include "check.h"

static error err;

static bool add_table(catalog *c, error *why) {
    return sql_run(c, "CREATE TABLE later (n BIGINT)", NO_ARGUMENTS, why);
}

static bool add_row(catalog *c, error *why) {
    return sql_run(c, "INSERT INTO later VALUES (1)", NO_ARGUMENTS, why);
}

static bool refuse(catalog *c, error *why) {
    (void)c;
    return fail(why, ERR_IO, "no");
}

static int64_t ask(catalog *c, const char *sql) {
    int64_t number;
    return sql_get_number(c, sql, NO_ARGUMENTS, &number, &err) ? number : -1;
}

static void test_migration(void) {
    stage folder;
    CHECK(stage_open(&folder, temporary_folder(), &err), "%s", err.text);
    char *path = text_format("%s/it's", folder.folder.path);
    char *copy = text_format("%s.format-1", path);
    catalog *c = catalog_open(path, true, &err);
    CHECK(access(copy, F_OK) != 0, "%s", "a new catalog is copied");
    CHECK(sql_run(c, "INSERT INTO receipts VALUES ('kept')", NO_ARGUMENTS, &err), "%s", err.text);
    CHECK(sql_run(c, "DROP TABLE dashboards", NO_ARGUMENTS, &err) &&
              sql_run(c, "DROP INDEX tables_by_name", NO_ARGUMENTS, &err) &&
              sql_run(c, "DROP INDEX tables_by_location", NO_ARGUMENTS, &err) &&
              sql_run(c, "UPDATE format SET version = 1", NO_ARGUMENTS, &err),
          "%s", err.text);

    catalog_migration *const failing[] = {add_table, refuse}, *const steps[] = {add_table, add_row,
                                                                                add_row};
    CHECK(!catalog_migrate(c, failing, COUNT(failing), &err), "%s", "a failure is passed over");
    CHECK(ask(c, "SELECT version FROM format") == 1 && ask(c, "SELECT 1 FROM later") == -1, "%s",
          "half of it is done");
    for (int i = 0; i < 2; i++)
        CHECK(catalog_migrate(c, steps, COUNT(steps), &err), "%s", err.text);
    CHECK(ask(c, "SELECT version FROM format") == 4 && ask(c, "SELECT count(*) FROM later") == 2,
          "%s", "each step is not taken once");
    catalog_close(c);
    CHECK(!catalog_open(path, false, &err) && strstr(err.text, "newer"), "%s", err.text);

    c = catalog_open(copy, false, &err);
    CHECK(c && ask(c, "SELECT count(*) FROM receipts") == 1 && ask(c, "SELECT 1 FROM later") == -1,
          "%s", "the copy is not the catalog as it was");
    catalog_close(c);
    free(copy);
    free(path);
    stage_close(&folder);
}

int main(void) {
    RUN(test_migration);
    return test_summary();
}
