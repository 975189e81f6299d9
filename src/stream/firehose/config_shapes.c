#include "stream/firehose/config_shapes.h"

static const shape word = {"", SHAPE_TEXT, 1, 1024};

static const shape buffering[] = {
    {"SizeInMBs", SHAPE_INTEGER, 1, 128},
    {"IntervalInSeconds", SHAPE_INTEGER, 0, 900},
    {0},
};

static const shape encryption[] = {
    {"NoEncryptionConfig", SHAPE_TEXT, .choices = "NoEncryption", .fallback = "\"NoEncryption\""},
    {"KMSEncryptionConfig", SHAPE_REFUSED},
    {0},
};

static const shape logging[] = {
    {"Enabled", SHAPE_BOOLEAN, .fallback = "false"},
    {"LogGroupName", SHAPE_TEXT, 0, 512},
    {"LogStreamName", SHAPE_TEXT, 0, 512},
    {0},
};

/* clang-format off */
#define S3_MEMBERS                                                                                 \
    {"RoleARN", SHAPE_TEXT, 1, 512, .is_required = true},                                          \
    {"BucketARN", SHAPE_TEXT, 1, 2048, .is_required = true},                                       \
    {"Prefix", SHAPE_TEXT, 0, 1024},                                                               \
    {"ErrorOutputPrefix", SHAPE_TEXT, 0, 1024},                                                    \
    {"BufferingHints", SHAPE_OBJECT, .inner = buffering, .fallback = "{}"},                        \
    {"CompressionFormat", SHAPE_TEXT, .fallback = "\"UNCOMPRESSED\"",                              \
     .choices = "UNCOMPRESSED, GZIP, ZIP, Snappy, HADOOP_SNAPPY"},                                 \
    {"EncryptionConfiguration", SHAPE_OBJECT, .inner = encryption, .fallback = "{}"},              \
    {"CloudWatchLoggingOptions", SHAPE_OBJECT, .inner = logging, .fallback = "{}"}
/* clang-format on */

const shape s3_destination_shape[] = {S3_MEMBERS, {0}};

static const shape parameter[] = {
    {"ParameterName", SHAPE_TEXT, 1, 100, .is_required = true},
    {"ParameterValue", SHAPE_TEXT, 1, 5120, .is_required = true},
    {0},
};

static const shape processor[] = {
    {"Type", SHAPE_TEXT, .is_required = true,
     .choices = "Decompression, CloudWatchLogProcessing, RecordDeAggregation, Lambda, "
                "MetadataExtraction, AppendDelimiterToRecord"},
    {"Parameters", SHAPE_LIST, 0, 20, .inner = &(const shape){"", SHAPE_OBJECT, .inner = parameter},
     .fallback = "[]"},
    {0},
};

static const shape processing[] = {
    {"Enabled", SHAPE_BOOLEAN, .fallback = "false"},
    {"Processors", SHAPE_LIST, 0, 5, .inner = &(const shape){"", SHAPE_OBJECT, .inner = processor},
     .fallback = "[]"},
    {0},
};

static const shape schema[] = {
    {"RoleARN", SHAPE_TEXT, 1, 1024},
    {"CatalogId", SHAPE_TEXT, 1, 1024},
    {"DatabaseName", SHAPE_TEXT, 1, 1024},
    {"TableName", SHAPE_TEXT, 1, 1024},
    {"Region", SHAPE_TEXT, 1, 1024},
    {"VersionId", SHAPE_TEXT, 1, 1024, .fallback = "\"LATEST\""},
    {0},
};

static const shape openx[] = {
    {"ConvertDotsInJsonKeysToUnderscores", SHAPE_BOOLEAN},
    {"CaseInsensitive", SHAPE_BOOLEAN},
    {"ColumnToJsonKeyMappings", SHAPE_MAP, .inner = &word},
    {0},
};

static const shape hive[] = {{"TimestampFormats", SHAPE_LIST, 0, 100, .inner = &word}, {0}};

static const shape deserializer[] = {
    {"OpenXJsonSerDe", SHAPE_OBJECT, .inner = openx},
    {"HiveJsonSerDe", SHAPE_OBJECT, .inner = hive},
    {0},
};

static const shape parquet[] = {
    {"Compression", SHAPE_TEXT, .choices = "UNCOMPRESSED, GZIP, SNAPPY"},
    {"BlockSizeBytes", SHAPE_INTEGER},
    {"PageSizeBytes", SHAPE_INTEGER},
    {"EnableDictionaryCompression", SHAPE_BOOLEAN},
    {"MaxPaddingBytes", SHAPE_INTEGER},
    {"WriterVersion", SHAPE_TEXT, .choices = "V1, V2"},
    {0},
};

static const shape orc[] = {
    {"Compression", SHAPE_TEXT, .choices = "NONE, ZLIB, SNAPPY"},
    {"StripeSizeBytes", SHAPE_INTEGER, 8 * MIB},
    {"BlockSizeBytes", SHAPE_INTEGER, 64 * MIB},
    {"RowIndexStride", SHAPE_INTEGER, 1000},
    {"EnablePadding", SHAPE_BOOLEAN},
    {"PaddingTolerance", SHAPE_FRACTION},
    {"BloomFilterColumns", SHAPE_LIST, .inner = &word},
    {"BloomFilterFalsePositiveProbability", SHAPE_FRACTION},
    {"DictionaryKeyThreshold", SHAPE_FRACTION},
    {"FormatVersion", SHAPE_TEXT, .choices = "V0_11, V0_12"},
    {0},
};

static const shape serializer[] = {
    {"ParquetSerDe", SHAPE_OBJECT, .inner = parquet},
    {"OrcSerDe", SHAPE_OBJECT, .inner = orc},
    {0},
};

static const shape input_format[] = {{"Deserializer", SHAPE_OBJECT, .inner = deserializer}, {0}};
static const shape output_format[] = {{"Serializer", SHAPE_OBJECT, .inner = serializer}, {0}};

static const shape conversion[] = {
    {"Enabled", SHAPE_BOOLEAN, .fallback = "true"},
    {"SchemaConfiguration", SHAPE_OBJECT, .inner = schema},
    {"InputFormatConfiguration", SHAPE_OBJECT, .inner = input_format},
    {"OutputFormatConfiguration", SHAPE_OBJECT, .inner = output_format},
    {0},
};

static const shape retry[] = {
    {"DurationInSeconds", SHAPE_INTEGER, 0, 7200, .fallback = "300"},
    {0},
};

static const shape partitioning[] = {
    {"Enabled", SHAPE_BOOLEAN, .fallback = "false"},
    {"RetryOptions", SHAPE_OBJECT, .inner = retry, .fallback = "{}"},
    {0},
};

const shape extended_destination_shape[] = {
    S3_MEMBERS,
    {"ProcessingConfiguration", SHAPE_OBJECT, .inner = processing},
    {"S3BackupMode", SHAPE_TEXT, .choices = "Disabled, Enabled", .fallback = "\"Disabled\""},
    {"S3BackupConfiguration", SHAPE_OBJECT, .inner = s3_destination_shape},
    {"DataFormatConversionConfiguration", SHAPE_OBJECT, .inner = conversion},
    {"DynamicPartitioningConfiguration", SHAPE_OBJECT, .inner = partitioning},
    {"FileExtension", SHAPE_TEXT, 0, 128},
    {"CustomTimeZone", SHAPE_TEXT, 0, 50},
    {0},
};
