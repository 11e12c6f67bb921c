// Loading a file into a new table, after a look at the schema that is detected in it.
import { runJob, runOwnQuery } from "../api/bigquery";
import type { Catalog } from "../api/catalog";
import { resultRows } from "../api/rows";
import { lastPart } from "../format";
import { go } from "../router";
import { useLoad } from "../store";
import { Form, type FormValues, Input, openDialog } from "../ui/dialog";
import { Grid } from "../ui/grid";
import { Await, Failure } from "../ui/parts";

const FORMATS = new Map([
  ["csv", "CSV"],
  ["tsv", "CSV"],
  ["json", "NEWLINE_DELIMITED_JSON"],
  ["jsonl", "NEWLINE_DELIMITED_JSON"],
  ["ndjson", "NEWLINE_DELIMITED_JSON"],
  ["parquet", "PARQUET"],
  ["avro", "AVRO"],
  ["orc", "ORC"],
]);

export const formatOf = (name: string) =>
  FORMATS.get(name.toLowerCase().replace(/\.gz$/, "").split(".").at(-1) ?? "");

function CreateTable({
  project,
  uri,
  datasets,
}: {
  project: string;
  uri: string;
  datasets: string[];
}) {
  const file = { sourceUris: [uri], sourceFormat: formatOf(uri), autodetect: true };
  const sample = useLoad(
    async () =>
      resultRows(
        await runOwnQuery(project, "SELECT * FROM file LIMIT 50", { tableDefinitions: { file } }),
      ),
    [uri],
    { once: true },
  );
  async function load(value: FormValues) {
    const [datasetId, tableId] = [value("Dataset"), value("Table name")];
    const destinationTable = { projectId: project, datasetId, tableId };
    await runJob(project, { load: { ...file, destinationTable, writeDisposition: "WRITE_EMPTY" } });
    go(project, "table", datasetId, tableId);
  }
  return (
    <Form action="Load the file" onSubmit={load}>
      <div class="pair">
        <Input label="Dataset" choices={datasets} />
        <Input label="Table name" initial={lastPart(uri).replace(/\..*/, "").replace(/\W/g, "_")} />
      </div>
      {datasets.length === 0 && <Failure message="Create a dataset for the table first." />}
      <h3>Detected columns and first rows</h3>
      <Await on={sample}>{(source) => <Grid source={source} />}</Await>
    </Form>
  );
}

export function createTableFrom(project: string, uri: string, catalog?: Catalog) {
  const datasets = catalog?.datasets.map(({ id }) => id) ?? [];
  openDialog(
    `Create a table from ${lastPart(uri)}`,
    <CreateTable project={project} uri={uri} datasets={datasets} />,
    true,
  );
}
