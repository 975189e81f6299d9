/* DuckDB finds a CSV file's dialect and types, from a plain local copy of all of it. */
#include "base/memory.h"
#include "job/crawl/contents.h"
#include "query/sql_text.h"
#include "query/statement.h"
#include "schema/merge.h"
#include "schema/naming.h"
#include "store/text_stream.h"

#define COPY_BYTES MIB

static bool copy_text(const input *in, const char *path, error *err) {
    text_stream text = {0};
    file copy = {0};
    uint8_t *bytes = allocate(COPY_BYTES);
    bool ok = text_stream_open(&text, in, NULL, 0, in->size, err) &&
              file_open(&copy, path, O_WRONLY | O_CREAT | O_TRUNC, err);
    for (size_t got = COPY_BYTES, offset = 0; ok && got == COPY_BYTES; offset += got)
        ok = interrupt_check(err) && text_stream_read(&text, bytes, COPY_BYTES, &got, err) &&
             file_write(&copy, (span){bytes, got}, offset, err);
    free(bytes);
    file_close(&copy);
    text_stream_close(&text);
    return ok;
}

enum { NAME, IS_INTEGER, IS_REAL, DELIMITER, HAS_HEADER, HAS_QUOTES };

static statement *sniff(database *db, const contents *known, const char *path, error *err) {
    buf sql = {0};
    buf_add_text(&sql, "SELECT c.name, c.type = 'BIGINT', c.type = 'DOUBLE', Delimiter, HasHeader, "
                       "Quote = '\"' FROM (SELECT unnest(Columns) AS c, * FROM sniff_csv(");
    sql_add_string(&sql, path);
    if (known->csv.delimiter) {
        buf_printf(&sql, ", header = %d, delim = ", !known->csv.omits_header);
        sql_add_string(&sql, (char[]){(char)known->csv.delimiter, 0});
    }
    buf_add_text(&sql, ", skip = 0, comment = '', sample_size = -1, null_padding = true, "
                       "auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR']))");
    statement *s = statement_start(db, buf_text(&sql), RESULT_FOR_TEXT, NULL, err);
    buf_free(&sql);
    return s;
}

static bool flag_at(const batch *b, size_t index, size_t row) {
    return ((const uint8_t *)b->root.children[index].values)[row];
}

/* CSV is read by position, so a column keeps its first name. */
static void add_column(contents *c, const batch *b, size_t row, size_t position) {
    field found = {.kind = flag_at(b, IS_INTEGER, row) ? TYPE_BIGINT
                           : flag_at(b, IS_REAL, row)  ? TYPE_DOUBLE
                                                       : TYPE_STRING};
    if (position < c->schema.child_count) {
        schema_unite(&c->schema.children[position], &found);
        return;
    }
    found.key = c->csv.omits_header
                    ? text_format("col%zu", position)
                    : text_from_span(((const span *)b->root.children[NAME].values)[row]);
    found.key_len = strlen(found.key);
    *PUSH(c->schema.children, c->schema.child_count) = found;
    fields_name_by_keys(&c->schema, position, false, true);
}

static bool add_file(contents *c, database *db, const char *path, error *err) {
    statement *s = sniff(db, c, path, err);
    const batch *b = NULL;
    bool ok = s;
    for (size_t position = 0; ok && (ok = s->rows.next(&s->rows, &b, err)) && b;) {
        c->csv.delimiter = *((const span *)b->root.children[DELIMITER].values)->ptr;
        c->csv.omits_header = !flag_at(b, HAS_HEADER, 0);
        c->has_quotes |= flag_at(b, HAS_QUOTES, 0);
        for (size_t row = 0; row < b->rows; row++)
            add_column(c, b, row, position++);
    }
    if (s)
        s->rows.close(&s->rows);
    return ok;
}

bool contents_add_csv(contents *c, const input_list *files, size_t memory, error *err) {
    database db;
    bool ok = database_open(&db, (database_limits){.memory = memory}, err);
    char *path = ok ? text_format("%s/copy.csv", db.spill.folder.path) : NULL;
    for (const input *in = files->items; ok && in < files->items + files->count; in++)
        ok = copy_text(in, path, err) &&
             (add_file(c, &db, path, err) || wrap(err, "cannot read %s as CSV", in->path));
    field_forget_keys(&c->schema);
    free(path);
    database_close(&db);
    return ok;
}
