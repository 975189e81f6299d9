/* prepared.c: a prepared statement is stored as its PreparedStatement. */
#include "base/clock.h"
#include "server/aws/athena/state.h"

enum { MAX_STATEMENTS_A_PAGE = 50, MAX_STATEMENT_NAME = 256 };

static const member_rule put_rules[] = {
    {"StatementName", MEMBER_TEXT, 1, MAX_STATEMENT_NAME, true},
    {"WorkGroup", MEMBER_TEXT, 1, 128, true},
    {"QueryStatement", MEMBER_TEXT, 1, MAX_QUERY_LENGTH, true},
    {"Description", MEMBER_TEXT, 0, 1024},
    {0},
};

bool prepared_store(aws_call *call, const char *group, const char *name, span sql,
                    const char *description) {
    if (!strspn(name, NAME_LETTERS "_") || name[strspn(name, NAME_LETTERS "_0123456789@:")] ||
        strlen(name) > MAX_STATEMENT_NAME)
        return fail(&call->err, ERR_USAGE,
                    "a prepared statement's name has up to %d letters, digits, `_`, `@` and `:`",
                    MAX_STATEMENT_NAME);
    if (!statement_classify(sql).takes_parameters)
        return fail(&call->err, ERR_USAGE,
                    "only SELECT, INSERT and CREATE TABLE AS can be prepared");
    json_t *entry = json_pack("{ss ss% ss ss* so}", "StatementName", name, "QueryStatement",
                              sql.ptr, sql.len, "WorkGroupName", group, "Description", description,
                              "LastModifiedTime", json_time(clock_now()));
    bool ok = catalog_put_prepared(call->lake->catalog, group, name, entry, &call->err);
    json_decref(entry);
    return ok;
}

static json_t *find(aws_call *call, const char *group, const char *name) {
    json_t *entry = catalog_get_prepared(call->lake->catalog, group, name, &call->err);
    if (!entry && call->err.code == ERR_NOT_FOUND)
        call->error_type = "ResourceNotFoundException";
    return entry;
}

bool prepared_remove(aws_call *call, const char *group, const char *name) {
    json_t *entry = find(call, group, name);
    bool ok = entry && catalog_remove_prepared(call->lake->catalog, group, name, &call->err);
    json_decref(entry);
    return ok;
}

static bool put(aws_call *call, bool must_exist) {
    if (!members_settle(call->input, put_rules, &call->err) || !work_group_of(call, "WorkGroup"))
        return false;
    const char *group = member_text(call->input, "WorkGroup");
    const char *name = member_text(call->input, "StatementName");
    json_t *old = find(call, group, name);
    bool exists = old;
    json_decref(old);
    if (!exists && (must_exist || call->err.code != ERR_NOT_FOUND))
        return false;
    call->error_type = NULL;
    if (exists && !must_exist)
        return fail(&call->err, ERR_EXISTS, "PreparedStatement %s already exists", name);
    return prepared_store(call, group, name, span_of(member_text(call->input, "QueryStatement")),
                          json_string_value(json_object_get(call->input, "Description")));
}

bool create_prepared_statement(aws_call *call) {
    return put(call, false);
}

bool update_prepared_statement(aws_call *call) {
    return put(call, true);
}

bool delete_prepared_statement(aws_call *call) {
    return prepared_remove(call, member_text(call->input, "WorkGroup"),
                           member_text(call->input, "StatementName"));
}

bool get_prepared_statement(aws_call *call) {
    json_t *entry = find(call, member_text(call->input, "WorkGroup"),
                         member_text(call->input, "StatementName"));
    return entry && json_object_set_new(call->output, "PreparedStatement", entry) == 0;
}

bool list_prepared_statements(aws_call *call) {
    const json_t *group = work_group_of(call, "WorkGroup");
    size_t most, i;
    json_t *statements, *entry;
    if (!group || !page_size(call, MAX_STATEMENTS_A_PAGE, &most) ||
        !(statements =
              catalog_prepared(call->lake->catalog, member_text(group, "Name"),
                               member_text(call->input, "NextToken"), most + 1, &call->err)))
        return false;
    json_array_foreach(statements, i, entry) {
        json_object_del(entry, "QueryStatement");
        json_object_del(entry, "WorkGroupName");
        json_object_del(entry, "Description");
    }
    page_finish(call, "PreparedStatements", statements, most, "StatementName");
    return true;
}
