// A table or a view: its schema, details, rows and partitions.
import { Search, Trash2 } from "lucide-preact";
import {
  type Field,
  type Table,
  type TableReference,
  fullName,
  partitionKey,
  quoted,
  runOwnQuery,
  shortName,
  tablePath,
} from "../api/bigquery";
import { get, send } from "../api/http";
import { allRows, tableRows } from "../api/rows";
import { bytes, count, kindName, plural, time } from "../format";
import { go, href } from "../router";
import { useLoad } from "../store";
import { openQuery } from "../studio/queries";
import { Chart } from "../ui/chart";
import { confirmThen } from "../ui/dialog";
import { SqlText } from "../ui/editor";
import { Grid } from "../ui/grid";
import { Await, Badge, Body, Button, Empty, Facts, List, Page, Tabs } from "../ui/parts";
import { History } from "./history";
import { Lineage } from "./lineage";

interface Props {
  table: Table;
}

const flatten = (fields: Field[] = [], prefix = ""): Field[] =>
  fields.flatMap((field) => [
    { ...field, name: prefix + field.name },
    ...flatten(field.fields, `${prefix}${field.name}.`),
  ]);

function Schema({ table }: Props) {
  return (
    <Body>
      <List
        items={flatten(table.schema?.fields)}
        columns={{
          Field: ({ name }) => (
            <>
              <code>{name}</code>
              {name === partitionKey(table) && <Badge>partition key</Badge>}
              {table.clustering?.fields.includes(name) && <Badge>clustered</Badge>}
            </>
          ),
          Type: (field) => field.type,
          Mode: (field) => <span class="muted">{field.mode ?? "NULLABLE"}</span>,
          Description: (field) => field.description,
        }}
        empty={<Empty title="No columns" />}
      />
    </Body>
  );
}

function Details({ table }: Props) {
  const key = partitionKey(table);
  const query = (table.view ?? table.materializedView)?.query;
  const stored = !table.view && !table.externalDataConfiguration;
  return (
    <Body>
      {stored && (
        <Facts
          tiles
          of={{
            "Number of rows": count(table.numRows),
            "Total logical bytes": bytes(table.numBytes),
            Partitions: key && count(table.numPartitions),
          }}
        />
      )}
      <Facts
        of={{
          "Table ID": fullName(table.tableReference),
          Description: table.description,
          "Data location": table.location,
          Created: time(table.creationTime),
          "Last modified": time(table.lastModifiedTime),
          Expires: table.expirationTime ? time(table.expirationTime) : "Never",
          "Partitioned by":
            key && `${key} (${table.timePartitioning?.type.toLowerCase() ?? "range"})`,
          "Partition filter": key && (table.requirePartitionFilter ? "Required" : "Optional"),
          "Clustered by": table.clustering?.fields.join(", "),
          Files: table.externalDataConfiguration?.sourceUris.join(", "),
          Labels: Object.entries(table.labels ?? {})
            .map((label) => label.join(": "))
            .join(", "),
        }}
      />
      {query && <h2>Query</h2>}
      {query && <SqlText sql={query} />}
    </Body>
  );
}

function Preview({ table }: Props) {
  const rows = useLoad(() => tableRows(table), [table.tableReference, table.lastModifiedTime], {
    once: true,
  });
  return <Await on={rows}>{(source) => <Grid source={source} />}</Await>;
}

async function loadPartitions({ projectId, datasetId, tableId }: TableReference) {
  const sql = `SELECT partition_id, total_rows, total_logical_bytes
    FROM ${quoted(`${projectId}.${datasetId}`)}.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = @table
    ORDER BY SAFE_CAST(partition_id AS INT64), partition_id`;
  const parameter = {
    name: "table",
    parameterType: { type: "STRING" },
    parameterValue: { value: tableId },
  };
  const rows = await allRows(await runOwnQuery(projectId, sql, { queryParameters: [parameter] }));
  return rows.map(([id, size, value]) => ({
    label: String(id),
    rows: Number(size),
    value: Number(value),
  }));
}

function Partitions({ table }: Props) {
  const loading = useLoad(() => loadPartitions(table.tableReference), [table.tableReference]);
  return (
    <Await on={loading}>
      {(partitions) => (
        <Body>
          <h2>
            {plural(partitions.length, "partition")} by {partitionKey(table)}
          </h2>
          <Chart title="Logical bytes in each partition" points={partitions} sizes />
          <List
            items={partitions}
            columns={{
              Partition: ({ label }) => <code>{label}</code>,
              Rows: ({ rows }) => count(rows),
              Size: ({ value }) => bytes(value),
            }}
            numbers={["Rows", "Size"]}
          />
        </Body>
      )}
    </Await>
  );
}

function Sections({ table, tab }: Props & { tab?: string }) {
  const sections = {
    Schema,
    Details,
    ...(["TABLE", "SNAPSHOT"].includes(table.type) && { Preview }),
    ...(table.type === "TABLE" && partitionKey(table) && { Partitions }),
    ...(table.type === "TABLE" && { History }),
    Lineage,
  };
  const [current, Section] = Object.entries(sections).find(
    ([name]) => name.toLowerCase() === tab,
  ) ?? ["Schema", Schema];
  const { projectId, datasetId, tableId } = table.tableReference;
  return (
    <>
      <Tabs
        names={Object.keys(sections)}
        current={current}
        onPick={(name) => go(projectId, "table", datasetId, tableId, name.toLowerCase())}
      />
      <Section key={fullName(table.tableReference)} table={table} />
    </>
  );
}

export function TablePage({ reference, tab }: { reference: TableReference; tab?: string }) {
  const { projectId, datasetId, tableId } = reference;
  const loading = useLoad(() => get<Table>(tablePath(reference)), [reference]);
  const query = () =>
    openQuery(projectId, `SELECT *\nFROM ${quoted(fullName(reference))}\nLIMIT 1000`, tableId);
  const remove = () =>
    confirmThen(
      "Delete table",
      `This deletes ${shortName(reference)} and all its rows.`,
      async () => {
        await send("DELETE", tablePath(reference));
        go(projectId, "dataset", datasetId);
      },
    );
  return (
    <Page
      above={
        <>
          {kindName(loading.value?.type ?? "TABLE")} in{" "}
          <a href={href(projectId, "dataset", datasetId)}>{datasetId}</a>
        </>
      }
      title={tableId}
      actions={
        loading.value && (
          <>
            <Button icon={Trash2} label="Delete" onClick={remove} />
            <Button kind="primary" icon={Search} label="Query" onClick={query} />
          </>
        )
      }
    >
      <Await on={loading}>{(table) => <Sections table={table} tab={tab} />}</Await>
    </Page>
  );
}
