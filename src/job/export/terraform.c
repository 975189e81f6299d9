#include "base/members.h"
#include "base/memory.h"
#include "job/export/export.h"
#include "job/export/hcl.h"
#include "job/export/projected.h"
#include "job/export/terraform_text.h"
#include "store/buckets.h"
#include "table/glue_storage.h"
#include "table/glue_table.h"
#include "table/publishing/athena.h"
#include "table/publishing/publishing.h"

typedef struct {
    const lake *lake;
    const table_def *table;
    json_t *input;      /* the TableInput */
    json_t *partitions; /* those that Terraform registers, by their paths */
    char *location;     /* as `input` spells it, without a last slash */
    bool is_published;
    exported *out;
    error *err;
} module;

static void add_local(const module *m, const char *name, json_t *value) {
    buf_printf(&m->out->text, "\n  %s = ", name);
    hcl_add_value(&m->out->text, value, m->location, 1);
    buf_add_byte(&m->out->text, '\n');
    json_decref(value);
}

static void add_text_variable(buf *out, const char *name, const char *description,
                              const char *fallback, bool is_optional) {
    buf_printf(out, "\nvariable \"%s\" {\n  description = \"%s\"\n  type        = string\n", name,
               description);
    if (fallback) {
        buf_add_text(out, "  default     = \"");
        hcl_add_escaped(out, fallback);
        buf_add_text(out, "\"\n");
    } else if (is_optional) {
        buf_add_text(out, "  default     = null\n");
    }
    buf_add_text(out, "}\n");
}

/* A table that is not on S3 is given a place there, to which its files can be copied. */
static void add_place(const module *m) {
    const table_def *t = m->table;
    buf *out = &m->out->text;
    char *bucket = NULL, *region = NULL, *endpoint = NULL, *folder;
    bucket_url url;
    if (is_s3_url(t->location) && bucket_url_parse(t->location, &url, m->err)) {
        bucket = text_from_span(url.bucket);
        folder = text_format("%s%s", *url.key ? "/" : "", url.key);
        buckets_find_settings(t->location, &region, &endpoint);
    } else {
        folder = text_format("/%s/%s", t->name.database, t->name.table);
        buf_printf(&m->out->notes,
                   "The table is not on S3: set the variable `bucket`, and copy the files in %s to "
                   "s3://BUCKET%s/\n",
                   m->location, folder);
    }
    add_text_variable(out, "bucket", "The bucket that holds the table's files", bucket, false);
    add_text_variable(out, "region", "Of the bucket and of Glue; if null, the provider's", region,
                      true);
    buf_printf(out, "\nlocals {\n  database = \"%s\"\n  table    = \"%s\"\n  folder   = \"",
               t->name.database, t->name.table);
    hcl_add_escaped(out, folder);
    buf_add_text(out, "\"\n  location = \"s3://${var.bucket}${local.folder}\"\n");
    free(folder);
    free(endpoint);
    free(region);
    free(bucket);
}

static json_t *describe_columns(const json_t *columns) {
    json_t *list = json_array(), *entry;
    for (size_t i = 0; (entry = json_array_get(columns, i)); i++)
        json_array_append_new(list, json_pack("{ss ss sO*}", "name", member_text(entry, "Name"),
                                              "type", member_text(entry, "Type"), "comment",
                                              json_object_get(entry, "Comment")));
    return list;
}

static const json_t *storage_of(const json_t *input) {
    return json_object_get(input, "StorageDescriptor");
}

static json_t *parameters_of(const json_t *parent) {
    json_t *parameters = json_object_get(parent, "Parameters");
    return parameters ? json_incref(parameters) : json_object();
}

/* What was made through Glue may have left these out. */
static hive_format format_in(const json_t *storage, hive_format usual) {
    const char *reader = member_text(storage, "InputFormat");
    const char *writer = member_text(storage, "OutputFormat");
    const char *serde = member_text(json_object_get(storage, "SerdeInfo"), "SerializationLibrary");
    usual.input = *reader ? reader : usual.input;
    usual.output = *writer ? writer : usual.output;
    usual.serde = *serde ? serde : usual.serde;
    return usual;
}

/* `storage` is the table's or a partition's. */
static json_t *describe_format(const module *m, const json_t *storage) {
    hive_format usual = hive_format_of(m->table->is_foreign ? &format_jsonl : m->table->format);
    hive_format f = format_in(storage, format_in(storage_of(m->input), usual));
    return json_pack("{ss ss ss}", "input", f.input, "output", f.output, "serde", f.serde);
}

static json_t *publishing_actions(const module *m) {
    if (!m->is_published)
        return json_array();
    return json_pack("[ssssssssss]", "glue:GetTable", "glue:UpdateTable", "glue:GetPartition",
                     "glue:BatchGetPartition", "glue:CreatePartition", "glue:BatchCreatePartition",
                     "glue:UpdatePartition", "glue:BatchUpdatePartition", "glue:DeletePartition",
                     "glue:BatchDeletePartition");
}

static void write_module(const module *m) {
    const json_t *storage = storage_of(m->input);
    buf *out = &m->out->text;
    buf_printf(out, "# The table %s for Athena, from `weir export terraform`.\n%s",
               m->table->name.text, terraform_head);
    add_place(m);
    const char *description = member_text(m->input, "Description");
    add_local(m, "description", *description ? json_string(description) : json_null());
    add_local(m, "columns", describe_columns(json_object_get(storage, "Columns")));
    add_local(m, "partition_keys", describe_columns(json_object_get(m->input, "PartitionKeys")));
    add_local(m, "parameters", parameters_of(m->input));
    add_local(m, "format", describe_format(m, storage));
    add_local(m, "serde_parameters", parameters_of(json_object_get(storage, "SerdeInfo")));
    add_local(m, "publishing", publishing_actions(m));
    if (json_object_size(m->partitions))
        add_local(m, "partitions", json_incref(m->partitions));
    buf_printf(out, "}\n%s%s%s}\n%s%s", terraform_bucket, terraform_table,
               m->is_published ? terraform_published : "",
               json_object_size(m->partitions) ? terraform_partitions : "", terraform_access);
}

/* Takes both values. */
static void set_if_own(json_t *partition, const char *key, json_t *own, json_t *of_table) {
    if (!json_equal(own, of_table))
        json_object_set(partition, key, own);
    json_decref(own);
    json_decref(of_table);
}

static json_t *describe_partition(const module *m, const json_t *input) {
    const json_t *own = storage_of(input), *of_table = storage_of(m->input);
    json_t *partition = json_pack("{sO ss}", "values", json_object_get(input, "Values"), "location",
                                  member_text(own, "Location"));
    set_if_own(partition, "format", describe_format(m, own), describe_format(m, of_table));
    set_if_own(partition, "serde_parameters", parameters_of(json_object_get(own, "SerdeInfo")),
               parameters_of(json_object_get(of_table, "SerdeInfo")));
    return partition;
}

static bool add_partition(void *context, const partition_row *p) {
    module *m = context;
    json_t *input = athena_partition_input(m->lake, m->table, m->input, p, m->err);
    if (input && !m->is_published)
        json_object_set_new(m->partitions, p->path, describe_partition(m, input));
    bool ok = input;
    json_decref(input);
    return ok;
}

static bool place_partitions(module *m) {
    const table_def *t = m->table;
    buf obstacle = {0};
    bool ok = t->glue || projection_propose(m->lake, t, m->input, &obstacle, m->err);
    if (obstacle.len)
        buf_printf(&m->out->notes, "There is no partition projection, as %s. %s\n",
                   buf_text(&obstacle),
                   m->is_published ? "weir publishes the partitions instead."
                                   : "The module registers today's partitions; `publish: glue` "
                                     "would keep them current.");
    buf_free(&obstacle);
    const char *projects =
        member_text(json_object_get(m->input, "Parameters"), "projection.enabled");
    if (!ok || span_equal_fold(span_of(projects), SPAN("true")))
        return ok;
    *m->err = (error){0};
    return catalog_visit_partitions(m->lake->catalog, t->id, "", add_partition, m, m->err) &&
           !m->err->code;
}

/* A local template is a bare path, and everything else a URL. */
static void spell_template_as_url(json_t *parameters) {
    const char *template = member_text(parameters, "storage.location.template");
    if (*template == '/')
        json_object_set_new(parameters, "storage.location.template", glue_location_url(template));
}

bool export_terraform(const lake *l, const table_def *t, exported *out, error *err) {
    char *location = lake_location(l, t);
    json_t *url = glue_location_url(location);
    free(location);
    if (!url)
        return fail(err, ERR_USAGE, "the location of table %s is not UTF-8", t->name.text);
    module m = {l,
                t,
                athena_table_input(l, t),
                json_object(),
                text_copy(json_string_value(url)),
                .out = out,
                .err = err};
    spell_template_as_url(json_object_get(m.input, "Parameters"));
    bool ok = table_is_published(l, &t->name, &m.is_published, err) &&
              (!t->partition_keys.child_count || place_partitions(&m));
    if (ok)
        write_module(&m);
    free(m.location);
    json_decref(m.partitions);
    json_decref(m.input);
    json_decref(url);
    return ok;
}
