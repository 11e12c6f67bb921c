// Creates, loads, streams, queries, reads and deletes, and prints what it read as JSON.
const { BigQuery } = require("@google-cloud/bigquery");
const { Storage } = require("@google-cloud/storage");

async function main() {
  const [bucket] = await new Storage().createBucket(process.env.GOOGLE_CLOUD_PROJECT);
  const file = bucket.file("in/birds.csv");
  await file.save("wren,2\n");
  await bucket.file("small").save("x", { resumable: false });

  const bigquery = new BigQuery();
  const [dataset] = await bigquery.createDataset("coast");
  const [table] = await dataset.createTable("birds", { schema: "name:STRING,seen:INTEGER" });
  await table.load(file);
  await file.download({ destination: "copy.csv" });
  await table.load("copy.csv");
  await table.insert([{ name: "tern", seen: 5 }]);
  const [totals] = await bigquery.query({
    query: `SELECT name, SUM(seen) AS seen, TIMESTAMP_MILLIS(@ms) AS moment
            FROM coast.birds GROUP BY name ORDER BY name`,
    params: { ms: 1500 },
  });
  const [rows] = await table.getRows();

  await dataset.delete({ force: true });
  await bucket.deleteFiles();
  await bucket.delete();
  const listed = totals.map((row) => [row.name, row.seen, row.moment.value]);
  console.log(JSON.stringify({ totals: listed, rows: rows.length }));
}

main();
