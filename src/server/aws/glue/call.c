#include "server/aws/glue/call.h"

#include "base/calendar.h"
#include "base/members.h"

/* NULL for weir's own failure. */
static const char *exception_for(error_code code) {
    return code == ERR_USAGE       ? "InvalidInputException"
           : code == ERR_NOT_FOUND ? "EntityNotFoundException"
           : code == ERR_EXISTS    ? "AlreadyExistsException"
           : code == ERR_CONFLICT  ? "ConcurrentModificationException"
                                   : NULL;
}

bool glue_check_is_now(aws_call *call) {
    if (member_unless_null(call->input, "TransactionId"))
        return fail(&call->err, ERR_USAGE,
                    "TransactionId is not supported by weir: each call takes effect by itself");
    return !member_unless_null(call->input, "QueryAsOfTime") ||
           fail(&call->err, ERR_USAGE,
                "QueryAsOfTime is not supported by weir: it keeps only the current definitions");
}

bool glue_begin_read(aws_call *call) {
    return glue_check_is_now(call) &&
           (call->is_rehearsal || catalog_begin_read(call->lake->catalog, &call->err));
}

bool glue_begin_write(aws_call *call) {
    return glue_check_is_now(call) &&
           (call->is_rehearsal || catalog_begin_write(call->lake->catalog, &call->err));
}

bool glue_end(aws_call *call, bool ok) {
    if (!call->is_rehearsal)
        ok = catalog_end(call->lake->catalog, ok, &call->err);
    if (!ok && !call->error_type)
        call->error_type = exception_for(call->err.code);
    return ok;
}

bool glue_get_text(aws_call *call, const char *member, const char **out) {
    *out = member_text(call->input, member);
    return **out || fail(&call->err, ERR_USAGE, "%s is required, as a string", member);
}

bool glue_get_object(aws_call *call, const char *member, json_t **out) {
    *out = json_object_get(call->input, member);
    return json_is_object(*out) ||
           fail(&call->err, ERR_USAGE, "%s is required, as an object", member);
}

bool glue_get_list(aws_call *call, const char *member, size_t most, json_t **out) {
    *out = json_object_get(call->input, member);
    return (json_is_array(*out) && json_array_size(*out) <= most) ||
           fail(&call->err, ERR_USAGE, "%s is required, as a list of up to %zu items", member,
                most);
}

bool glue_name_is_absent(aws_call *call) {
    call->err.code = ERR_NOT_FOUND;
    return false;
}

bool glue_get_database(aws_call *call, const char *member, table_name *out) {
    const char *text;
    return glue_get_text(call, member, &text) &&
           (database_name_parse(text, out, &call->err) || glue_name_is_absent(call));
}

bool glue_get_table(aws_call *call, const char *member, table_def *out) {
    const char *database, *table;
    table_name name;
    return glue_get_text(call, "DatabaseName", &database) && glue_get_text(call, member, &table) &&
           (table_name_join(database, table, &name, &call->err) || glue_name_is_absent(call)) &&
           catalog_get_table(call->lake->catalog, &name, out, &call->err);
}

bool glue_wants_own(const aws_call *call) {
    const char *type = member_text(call->input, "ResourceShareType");
    return strcmp(type, "FOREIGN") != 0 && strcmp(type, "FEDERATED") != 0;
}

bool glue_read_attributes(aws_call *call, const char *required, const char *optional,
                          glue_attributes *out) {
    const json_t *list = member_unless_null(call->input, "AttributesToGet");
    bool has_required = false, has_other = false;
    *out = (glue_attributes){.are_chosen = list != NULL};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (name && strcmp(name, required) == 0)
            has_required = true;
        else if (name && optional && strcmp(name, optional) == 0)
            out->has_optional = true;
        else
            has_other = true;
    }
    return !list || (has_required && !has_other) ||
           fail(&call->err, ERR_USAGE, "weir takes AttributesToGet of %s%s%s", required,
                optional ? ", with or without " : " alone", optional ? optional : "");
}

json_t *glue_reply_list(aws_call *call, const char *member) {
    json_t *list = json_array();
    json_object_set_new(call->output, member, list);
    return list;
}

bool glue_note_failure(aws_call *call, json_t *errors, const char *member, json_t *item) {
    const char *exception = exception_for(call->err.code);
    if (!exception)
        return false;
    json_array_append_new(errors,
                          json_pack("{sO* s{ss so}}", member, item, "ErrorDetail", "ErrorCode",
                                    exception, "ErrorMessage", json_message(call->err.text)));
    return true;
}

bool glue_page_open(aws_call *call, const char *member, size_t most, glue_page *out) {
    const json_t *wanted = json_object_get(call->input, "MaxResults");
    *out = (glue_page){member_text(call->input, "NextToken"), most, glue_reply_list(call, member)};
    if (wanted && json_integer_value(wanted) < 1)
        return fail(&call->err, ERR_USAGE, "MaxResults must be a positive integer");
    if (wanted)
        out->room = MIN(most, (size_t)json_integer_value(wanted));
    return true;
}

bool glue_page_has_room(aws_call *call, const glue_page *p, const char *name) {
    if (json_array_size(p->items) < p->room)
        return true;
    json_object_set_new(call->output, "NextToken", json_string(name));
    return false;
}

void glue_stamp(json_t *entry, const char *member, int64_t time) {
    json_object_set_new(entry, "CatalogId", json_string(AWS_ACCOUNT));
    json_object_set_new(entry, member, json_integer(time / MICROS_PER_SECOND));
}

void glue_complete_storage(json_t *storage) {
    json_object_update_missing_new(storage, json_pack("{s[] sb si s[] sb}", "Columns", "Compressed",
                                                      false, "NumberOfBuckets", 0, "SortColumns",
                                                      "StoredAsSubDirectories", false));
}
