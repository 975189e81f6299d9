/* results.c: GetQueryResults. A page is read from the result file, and its token is the offset of
 * its first line, so that every page costs the same. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"
#include "server/aws/athena/state.h"

enum { MAX_PAGE_ROWS = 1000 };
#define PAGE_BYTES (2 * MIB) /* a page ends with the row that passes it */
#define MAX_ROW_BYTES (32 * MIB)

json_t *describe_result_columns(const field *columns) {
    static const struct {
        const char *name;
        int precision;
    } types[] = {
        [TYPE_STRING] = {"varchar", INT32_MAX},
        [TYPE_BOOLEAN] = {"boolean", 0},
        [TYPE_TINYINT] = {"tinyint", 3},
        [TYPE_SMALLINT] = {"smallint", 5},
        [TYPE_INT] = {"integer", 10},
        [TYPE_BIGINT] = {"bigint", 19},
        [TYPE_FLOAT] = {"float", 17},
        [TYPE_DOUBLE] = {"double", 17},
        [TYPE_DECIMAL] = {"decimal", 0},
        [TYPE_BINARY] = {"varbinary", 1 << 30},
        [TYPE_DATE] = {"date", 0},
        [TYPE_TIMESTAMP] = {"timestamp", 3},
        [TYPE_ARRAY] = {"array", 0},
        [TYPE_MAP] = {"map", 0},
        [TYPE_STRUCT] = {"row", 0},
    };
    json_t *all = json_array();
    for (size_t i = 0; i < columns->child_count; i++) {
        const field *f = &columns->children[i];
        bool is_decimal = f->kind == TYPE_DECIMAL;
        json_array_append_new(all, json_pack("{ss ss ss so so ss si si ss sb}", "CatalogName",
                                             "hive", "SchemaName", "", "TableName", "", "Name",
                                             json_message(f->name), "Label", json_message(f->name),
                                             "Type", types[f->kind].name, "Precision",
                                             is_decimal ? f->precision : types[f->kind].precision,
                                             "Scale", is_decimal ? f->scale : 0, "Nullable",
                                             "UNKNOWN", "CaseSensitive", f->kind == TYPE_STRING));
    }
    return all;
}

typedef struct {
    FILE *in;
    bool is_text;
    int separator; /* EOF if a line is one value */
    uint64_t offset;
    buf value;
} row_reader;

static bool add_value(row_reader *r, bool is_null, json_t *data, error *err) {
    json_t *datum = is_null ? json_object()
                            : json_pack("{ss%}", "VarCharValue", buf_text(&r->value), r->value.len);
    r->value.len = 0;
    return json_array_append_new(data, datum) == 0 ||
           fail(err, ERR_CORRUPT, "the result holds text that is not UTF-8");
}

/* Leaves `data` empty at the end of the file. */
static bool read_row(row_reader *r, json_t *data, error *err) {
    bool is_quoted = false, had_quote = false;
    uint64_t start = r->offset;
    for (int c; (c = getc_unlocked(r->in)) != EOF;) {
        if (++r->offset - start > MAX_ROW_BYTES)
            return fail(err, ERR_USAGE, "a row is larger than %zu MiB: download the result file",
                        MAX_ROW_BYTES / MIB);
        if (c == '"' && !r->is_text) {
            if (!is_quoted && had_quote)
                buf_add_byte(&r->value, '"');
            is_quoted = !is_quoted;
            had_quote = true;
        } else if (is_quoted || (c != r->separator && c != '\n')) {
            buf_add_byte(&r->value, (uint8_t)c);
        } else {
            if (!add_value(r, !r->is_text && !had_quote, data, err))
                return false;
            if (c == '\n')
                return true;
            had_quote = false;
        }
    }
    return (!ferror(r->in) && r->offset == start) ||
           fail(err, ERR_CORRUPT, "the result file is cut off, or cannot be read");
}

/* A token is ID:OFFSET, and a line ends before that offset. */
static bool seek_token(aws_call *call, row_reader *r) {
    const char *token = member_text(call->input, "NextToken");
    const char *id = member_text(call->input, "QueryExecutionId");
    return !*token ||
           (span_starts_with(span_of(token), span_of(id)) && token[strlen(id)] == ':' &&
            count_parse(token + strlen(id) + 1, &r->offset, &call->err) &&
            fseeko(r->in, (off_t)(r->offset - 1), SEEK_SET) == 0 && getc(r->in) == '\n') ||
           fail(&call->err, ERR_USAGE, "NextToken is not one of this query's");
}

static bool read_page(aws_call *call, row_reader *r, json_t *rows) {
    size_t most;
    if (!page_size(call, MAX_PAGE_ROWS, &most) || !seek_token(call, r))
        return false;
    for (uint64_t start = r->offset;
         json_array_size(rows) < most && r->offset - start < PAGE_BYTES;) {
        json_t *data = json_array();
        bool ok = read_row(r, data, &call->err), has_row = ok && json_array_size(data);
        if (has_row)
            json_array_append_new(rows, json_pack("{sO}", "Data", data));
        json_decref(data);
        if (!has_row)
            return ok;
    }
    if (getc(r->in) != EOF)
        json_object_set_new(
            call->output, "NextToken",
            json_sprintf("%s:%" PRIu64, member_text(call->input, "QueryExecutionId"), r->offset));
    return true;
}

static bool answer(aws_call *call, const json_t *record) {
    const char *state = execution_state(record);
    if (strcmp(state, "QUEUED") == 0 || strcmp(state, "RUNNING") == 0)
        return fail(&call->err, ERR_USAGE, "Query has not yet finished. Current state: %s", state);
    if (strcmp(state, "SUCCEEDED") != 0)
        return fail(&call->err, ERR_USAGE,
                    "Query did not finish successfully. Final query state: %s", state);
    const char *wanted = member_text(call->input, "QueryResultType");
    if (*wanted && strcmp(wanted, "DATA_ROWS") != 0)
        return fail(&call->err, ERR_USAGE, "QueryResultType must be DATA_ROWS");

    json_t *columns = json_object_get(record, "Columns"), *rows = json_array();
    json_object_set_new(call->output, "ResultSet",
                        json_pack("{so s{so}}", "Rows", rows, "ResultSetMetadata", "ColumnInfo",
                                  columns ? json_incref(columns) : json_array()));
    if (!execution_has_result(record))
        return true;
    json_object_set(call->output, "UpdateCount", json_object_get(record, "UpdateCount"));
    char *path = result_path(server_athena(call->server), record, ROWS_FILE);
    row_reader r = {fopen(path, "rbe"), json_is_true(json_object_get(record, "IsText"))};
    r.separator = !r.is_text ? ',' : json_array_size(columns) > 1 ? '\t' : EOF;
    bool ok = r.in ? read_page(call, &r, rows) : fail_errno(&call->err, "cannot read the result");
    if (r.in)
        (void)fclose(r.in);
    buf_free(&r.value);
    free(path);
    return ok;
}

bool get_query_results(aws_call *call) {
    json_t *record = execution_named(call);
    bool ok = record && answer(call, record);
    json_decref(record);
    return ok;
}
