#include "job/engine_weir.h"

#include "base/members.h"
#include "base/memory.h"
#include "query/sql_text.h"
#include "schema/text.h"
#include "store/http_client.h"

#define MAX_JSON_BYTES (256 * MIB)

const char *const error_code_names[] = {"none",   "usage",    "input",   "io",       "not_found",
                                        "exists", "conflict", "corrupt", "cancelled"};
const char *const sql_kind_names[] = {"query", "definition", "listing", "write"};

typedef struct {
    batch_source base;
    stage folder;
    file spool;
    uint64_t bytes;
    field schema;
    database db;
    statement *reading;
} reply;

static bool next_batch(batch_source *source, const batch **out, error *err) {
    batch_source *rows = &((reply *)source)->reading->rows;
    return rows->next(rows, out, err);
}

static void close_reply(batch_source *source) {
    reply *r = (reply *)source;
    if (r->reading)
        r->reading->rows.close(&r->reading->rows);
    database_close(&r->db);
    field_free(&r->schema);
    file_close(&r->spool);
    stage_close(&r->folder);
    free(r);
}

static bool open_spool(reply *r, error *err) {
    if (!stage_open(&r->folder, temporary_folder(), err))
        return false;
    char *path = text_format("%s/rows.parquet", r->folder.folder.path);
    bool ok = file_open(&r->spool, path, O_RDWR | O_CREAT, err);
    free(path);
    return ok;
}

static bool spool(void *context, span bytes, error *err) {
    reply *r = context;
    r->bytes += bytes.len;
    return file_write(&r->spool, bytes, r->bytes - bytes.len, err);
}

static size_t place_among(const char *name, const char *const *names, size_t count) {
    while (--count && strcmp(name, names[count]) != 0)
        continue;
    return count;
}

/* The statement's own failure reads as it would have here. */
static bool fail_as_told(http_response *response, error *err) {
    json_t *answer = json_loads(buf_text(&response->body), 0, NULL);
    const char *reason = member_text(answer, "error");
    error_code code =
        place_among(member_text(answer, "code"), error_code_names, COUNT(error_code_names));
    if (code)
        fail(err, code == ERR_INTERRUPTED ? ERR_IO : code, "%s", reason);
    else if (response->status == 401)
        fail(err, ERR_IO, "the server does not know the key in WEIR_TOKEN");
    else if (*reason)
        fail(err, ERR_IO, "the server refused the statement: %s", reason);
    else
        fail(err, ERR_IO, "the engine answered with status %u, and not as weir does",
             response->status);
    json_decref(answer);
    return false;
}

static bool ask(reply *r, const sql_options *options, span sql, result_use use, error *err) {
    const char *token = getenv("WEIR_TOKEN");
    if (!token || !*token)
        return fail(err, ERR_USAGE, "another weir needs a key: set WEIR_TOKEN to ID:SECRET");
    buf url = {0};
    buf_add_text(&url, options->engine);
    while (url.ptr[url.len - 1] == '/')
        url.len--;
    buf_printf(&url, "/sql?format=%s&dialect=%s", use == RESULT_FOR_TEXT ? "weir-text" : "weir",
               dialect_names[options->session.dialect]);
    if (options->session.database) {
        buf_add_text(&url, "&database=");
        url_add_escaped(&url, options->session.database);
    }
    char *key = text_format("Authorization: Bearer %s", token);
    const char *headers[] = {key, "Content-Type: application/sql", NULL};
    http_response response = {0};
    bool ok =
        http_fetch(&(http_call){"POST", buf_text(&url), headers, sql, spool, r}, &response, err) &&
        (response.status == 200 || fail_as_told(&response, err));
    http_response_free(&response);
    free(key);
    buf_free(&url);
    return ok;
}

/* Leaves the spool a Parquet file. */
static json_t *take_description(reply *r, error *err) {
    weir_reply_end end;
    json_t *description = NULL;
    if (r->bytes >= sizeof end &&
        file_read(&r->spool, &end, sizeof end, r->bytes - sizeof end, err) &&
        !memcmp(end.magic, WEIR_REPLY_MAGIC, sizeof end.magic) &&
        end.json_bytes <= MIN(r->bytes - sizeof end, MAX_JSON_BYTES)) {
        char *text = allocate(end.json_bytes);
        r->bytes -= sizeof end + end.json_bytes;
        if (file_read(&r->spool, text, end.json_bytes, r->bytes, err) &&
            file_truncate(&r->spool, r->bytes, err))
            description = json_loadb(text, end.json_bytes, 0, NULL);
        free(text);
    }
    if (!description)
        fail(err, ERR_IO, "the engine's reply is not one that this version of weir reads");
    return description;
}

static bool start_reading(reply *r, const char *columns, error *err) {
    if (!type_parse(span_of(columns), &r->schema, err))
        return fail(err, ERR_IO, "the result has types that this version of weir lacks");
    schema_assign_ids(&r->schema);
    r->base.schema = &r->schema;
    buf pattern = {0}, sql = {0};
    sql_add_path_pattern(&pattern, r->spool.path);
    buf_add_text(&sql, "FROM read_parquet(");
    sql_add_string(&sql, buf_text(&pattern));
    buf_add_text(&sql, ", hive_partitioning=false)");
    /* One thread holds one row group at a time. */
    if (database_open(&r->db, (database_limits){.threads = 1}, err))
        r->reading = statement_start(&r->db, buf_text(&sql), RESULT_FOR_FILE, &r->schema, err);
    buf_free(&pattern);
    buf_free(&sql);
    return r->reading;
}

static uint64_t member_count(const json_t *object, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

bool engine_weir_start(const sql_options *options, span sql, result_use use, sql_result *out,
                       error *err) {
    reply *r = NEW(reply);
    r->base = (batch_source){.next = next_batch, .close = close_reply};
    json_t *told =
        open_spool(r, err) && ask(r, options, sql, use, err) ? take_description(r, err) : NULL;
    bool ok = told && (!r->bytes || start_reading(r, member_text(told, "columns"), err));
    if (ok) {
        out->kind = place_among(member_text(told, "kind"), sql_kind_names, COUNT(sql_kind_names));
        out->is_plan = json_is_true(json_object_get(told, "is_plan"));
        out->written_rows = member_count(told, "written_rows");
        out->scanned.has_tables = json_is_true(json_object_get(told, "has_tables"));
        out->scanned.files = member_count(told, "scanned_files");
        out->scanned.bytes = member_count(told, "scanned_bytes");
        buf_add_text(&out->written_files, member_text(told, "written_files"));
        buf_add_text(&out->notes, member_text(told, "notes"));
    }
    if (r->reading)
        out->rows = &r->base;
    else
        close_reply(&r->base);
    json_decref(told);
    return ok;
}
