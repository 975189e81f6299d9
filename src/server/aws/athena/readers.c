/* readers.c: which table would take a result file for one of its own. */
#include "server/aws/athena/state.h"
#include "table/projection.h"

/* A key's value may be anything, so only the text before the first key counts. */
static bool template_reaches(const table_def *t, const char *address) {
    projection p;
    error ignored; /* such a table cannot be read at all */
    const char *key =
        projection_read(t, &p, &ignored) && p.template ? strstr(p.template, "${") : NULL;
    bool reaches = key && strncmp(address, p.template, (size_t)(key - p.template)) == 0;
    projection_free(&p);
    return reaches;
}

static bool find_by_template(catalog *c, const char *address, table_name *out, error *err) {
    json_t *names = catalog_tables_with_templates(c, err);
    bool ok = names;
    for (size_t i = 0; ok && !*out->text && i < json_array_size(names); i++) {
        table_name name;
        table_def t = {0};
        ok = table_name_parse(json_string_value(json_array_get(names, i)), &name, err) &&
             catalog_get_table(c, &name, &t, err);
        if (ok && template_reaches(&t, address))
            *out = name;
        ok = ok || err->code == ERR_NOT_FOUND; /* it was dropped meanwhile */
        table_def_free(&t);
    }
    json_decref(names);
    return ok;
}

static bool find_by_partition(catalog *c, const char *address, table_name *out, error *err) {
    json_t *names = catalog_tables_with_partition_around(c, address, err);
    const char *first = json_string_value(json_array_get(names, 0));
    bool ok = names && (!first || table_name_parse(first, out, err));
    json_decref(names);
    return ok;
}

bool find_reader(catalog *c, const char *address, table_name *out, error *err) {
    table_name *around = NULL;
    size_t count = 0;
    bool ok = catalog_tables_around(c, address, &around, &count, err);
    *out = ok && count ? around[0] : (table_name){0};
    free(around);
    return ok && (*out->text || find_by_partition(c, address, out, err)) &&
           (*out->text || find_by_template(c, address, out, err));
}
