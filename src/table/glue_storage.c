#include "table/glue_storage.h"

#define HIVE "org.apache.hadoop.hive."
#define TEXT_INPUT "org.apache.hadoop.mapred.TextInputFormat"
#define TEXT_OUTPUT HIVE "ql.io.HiveIgnoreKeyTextOutputFormat"

hive_format hive_format_of(const format *f) {
    if (f == &format_parquet)
        return (hive_format){"parquet", HIVE "ql.io.parquet.MapredParquetInputFormat",
                             HIVE "ql.io.parquet.MapredParquetOutputFormat",
                             HIVE "ql.io.parquet.serde.ParquetHiveSerDe"};
    if (!f->is_text)
        return (hive_format){"orc", HIVE "ql.io.orc.OrcInputFormat",
                             HIVE "ql.io.orc.OrcOutputFormat", HIVE "ql.io.orc.OrcSerde"};
    if (f->is_flat)
        return (hive_format){"csv", TEXT_INPUT, TEXT_OUTPUT, HIVE "serde2.OpenCSVSerde"};
    return (hive_format){"json", TEXT_INPUT, TEXT_OUTPUT, "org.openx.data.jsonserde.JsonSerDe"};
}

/* Hive's CSV reader goes by position, and Trino takes no other type from it than string. */
static void describe_csv(const table_def *t, json_t *parameters, json_t *storage) {
    const json_t *columns = json_object_get(storage, "Columns");
    json_t *in_order = json_array();
    size_t count = json_array_size(columns);
    for (size_t place = 0; place < count; place++) {
        json_t *c = json_array_get(columns, csv_column_at(t->csv, place, count));
        json_object_set_new(c, "Type", json_string("string"));
        json_array_append(in_order, c);
    }
    json_object_set_new(storage, "Columns", in_order);
    json_object_set_new(json_object_get(storage, "SerdeInfo"), "Parameters",
                        json_pack("{ss ss ss}", "separatorChar",
                                  (char[]){(char)t->csv.delimiter, 0}, "quoteChar", "\"",
                                  "escapeChar", "\""));
    if (!t->csv.omits_header)
        json_object_set_new(parameters, "skip.header.line.count", json_string("1"));
}

void glue_describe_format(const table_def *t, json_t *input) {
    hive_format hive = hive_format_of(t->format);
    json_t *parameters = json_object_get(input, "Parameters");
    json_t *storage = json_object_get(input, "StorageDescriptor");
    json_object_set_new(parameters, "classification", json_string(hive.classification));
    json_object_update_new(storage,
                           json_pack("{ss ss s{ss}}", "InputFormat", hive.input, "OutputFormat",
                                     hive.output, "SerdeInfo", "SerializationLibrary", hive.serde));
    if (t->format->is_flat)
        describe_csv(t, parameters, storage);
    /* New columns come before _extra, so Athena must go by name. */
    if (t->format == &format_orc)
        json_object_set_new(json_object_get(storage, "SerdeInfo"), "Parameters",
                            json_pack("{ss}", "orc.column.index.access", "false"));
}
