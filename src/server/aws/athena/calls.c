/* calls.c: the table of operations, and what they share. */
#include "base/calendar.h"
#include "base/members.h"
#include "server/aws/athena/state.h"

bool page_size(aws_call *call, size_t limit, size_t *most) {
    const json_t *wanted = member_unless_null(call->input, "MaxResults");
    *most = wanted ? (size_t)json_integer_value(wanted) : limit;
    return (*most >= 1 && *most <= limit) ||
           fail(&call->err, ERR_USAGE, "MaxResults must be from 1 to %zu", limit);
}

void page_finish(aws_call *call, const char *member, json_t *items, size_t most, const char *key) {
    if (json_array_remove(items, most) == 0)
        json_object_set(call->output, "NextToken",
                        json_object_get(json_array_get(items, most - 1), key));
    json_object_set_new(call->output, member, items);
}

bool check_catalog_name(const char *name, error *err) {
    return !*name || span_equal_fold(span_of(name), SPAN(DATA_CATALOG)) ||
           fail(err, ERR_USAGE, "the catalog %.200s was not found: weir has only " DATA_CATALOG,
                name);
}

json_t *json_time(int64_t micros) {
    int64_t millis = micros / 1000;
    return json_real((double)millis / 1000);
}

json_t *json_engine_version(void) {
    return json_pack("{ss ss}", "SelectedEngineVersion", "AUTO", "EffectiveEngineVersion",
                     ENGINE_VERSION);
}

static void reads(server *s, http_request *r, deferred_work work, void *context) {
    worker_add(server_athena(s)->lanes[READS], r, work, context);
}

static void writes(server *s, http_request *r, deferred_work work, void *context) {
    worker_add(server_athena(s)->lanes[WRITES], r, work, context);
}

const aws_operation athena_operations[] = {
    {"StartQueryExecution", MAY_READ, start_query_execution, .defer = writes},
    {"StopQueryExecution", MAY_READ, stop_query_execution, .defer = writes},
    {"GetQueryExecution", MAY_READ, get_query_execution, .defer = reads},
    {"BatchGetQueryExecution", MAY_READ, batch_get_query_execution, .defer = reads},
    {"ListQueryExecutions", MAY_READ, list_query_executions, .defer = reads},
    {"GetQueryRuntimeStatistics", MAY_READ, get_query_runtime_statistics, .defer = reads},
    {"GetQueryResults", MAY_READ, get_query_results, .defer = reads},

    {"CreateWorkGroup", MAY_ADMINISTER, create_work_group, .defer = writes},
    {"UpdateWorkGroup", MAY_ADMINISTER, update_work_group, .defer = writes},
    {"DeleteWorkGroup", MAY_ADMINISTER, delete_work_group, .defer = writes},
    {"GetWorkGroup", MAY_READ, get_work_group, .defer = reads},
    {"ListWorkGroups", MAY_READ, list_work_groups, .defer = reads},
    {"ListTagsForResource", MAY_READ, list_work_group_tags, .defer = reads},
    {"TagResource", MAY_ADMINISTER, tag_work_group, .defer = writes},
    {"UntagResource", MAY_ADMINISTER, untag_work_group, .defer = writes},

    {"CreatePreparedStatement", MAY_ADMINISTER, create_prepared_statement, .defer = writes},
    {"UpdatePreparedStatement", MAY_ADMINISTER, update_prepared_statement, .defer = writes},
    {"DeletePreparedStatement", MAY_ADMINISTER, delete_prepared_statement, .defer = writes},
    {"GetPreparedStatement", MAY_READ, get_prepared_statement, .defer = reads},
    {"ListPreparedStatements", MAY_READ, list_prepared_statements, .defer = reads},

    {"ListEngineVersions", MAY_READ, list_engine_versions, .defer = reads},
    {"ListDataCatalogs", MAY_READ, list_data_catalogs, .defer = reads},
    {"GetDataCatalog", MAY_READ, get_data_catalog, .defer = reads},
    {"ListDatabases", MAY_READ, list_catalog_databases, .defer = reads},
    {"GetDatabase", MAY_READ, get_catalog_database, .defer = reads},
    {"ListTableMetadata", MAY_READ, list_table_metadata, .defer = reads},
    {"GetTableMetadata", MAY_READ, get_table_metadata, .defer = reads},
    {0},
};
