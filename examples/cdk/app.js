// The stream of ../by-user as a CDK app. `node app.js` writes cdk.out/ByUser.template.json.
const cdk = require("aws-cdk-lib");
const glue = require("aws-cdk-lib/aws-glue");
const firehose = require("aws-cdk-lib/aws-kinesisfirehose");
const s3 = require("aws-cdk-lib/aws-s3");

const FOLDER = "firehose-dest";

const app = new cdk.App({ outdir: process.env.CDK_OUTDIR ?? "cdk.out", analyticsReporting: false });
const stack = new cdk.Stack(app, "ByUser");
const bucket = new s3.Bucket(stack, "Visits", { bucketName: "weir-example" });

const database = new glue.CfnDatabase(stack, "Catalog", {
  catalogId: stack.account,
  databaseInput: { name: "test-database" },
});

const table = new glue.CfnTable(stack, "VisitsByUser", {
  catalogId: stack.account,
  databaseName: database.ref,
  tableInput: {
    name: "test-table",
    partitionKeys: [{ name: "userid", type: "int" }],
    storageDescriptor: {
      location: bucket.s3UrlForObject(FOLDER),
      columns: ["url", "status"].map((name) => ({ name, type: "string" })),
      serdeInfo: {
        serializationLibrary: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
      },
    },
    parameters: {
      "storage.location.template": bucket.s3UrlForObject(FOLDER + "/${userid}"),
      "projection.enabled": true,
      "projection.userid.type": "integer",
      "projection.userid.range": "1,99",
    },
  },
});

new firehose.DeliveryStream(stack, "Stream", {
  deliveryStreamName: "firehose-stream",
  destination: new firehose.S3Bucket(bucket, {
    dataOutputPrefix: FOLDER + "/!{partitionKeyFromQuery:userid}/",
    errorOutputPrefix: "failed/!{firehose:error-output-type}/",
    dynamicPartitioning: { enabled: true },
    processors: [firehose.MetadataExtractionProcessor.jq16({ userid: ".user_id" })],
    dataFormatConversion: {
      schemaConfiguration: firehose.SchemaConfiguration.fromCfnTable(table),
      inputFormat: firehose.InputFormat.OPENX_JSON,
      outputFormat: firehose.OutputFormat.PARQUET,
    },
  }),
});

app.synth();
