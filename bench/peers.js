// peers.js ENGINE SQL: run SQL on an engine that comes from npm, and print the seconds it took.
// Without SQL, print the engine's version.
const engines = {
  async duckdb() {
    const instance = await require("@duckdb/node-api").DuckDBInstance.create();
    const connection = await instance.connect();
    return async (sql) => String((await connection.runAndReadAll(sql)).getRows());
  },
  async clickhouse() {
    const { query } = require("chdb");
    return async (sql) => query(sql, "TSV").trim();
  },
};

async function main(engine, sql) {
  const run = await engines[engine]();
  const version = await run("SELECT version()");
  if (sql === undefined) return version;
  const start = performance.now();
  await run(sql);
  return (performance.now() - start) / 1000;
}

main(...process.argv.slice(2)).then(
  (answer) => console.log(String(answer)),
  (error) => {
    console.error(error.message.split("\n")[0]);
    process.exitCode = 1;
  },
);
