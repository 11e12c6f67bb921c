// Where a table's rows and columns came from and where they went, from the Data Lineage API.
import { useState } from "preact/hooks";
import { type Table, fullName } from "../api/bigquery";
import { post, url } from "../api/http";
import { useLoad } from "../store";
import { Menu } from "../ui/fields";
import { Graph } from "../ui/graph";
import { Await, Badge, Body, Empty, List } from "../ui/parts";
import { TableLink } from "./dataset-page";

/** A table or a file or, with `field`, a column. */
interface Entity {
  fullyQualifiedName: string;
  field?: string[];
}

interface Link {
  source: Entity;
  target: Entity;
  dependencyInfo?: { dependencyType: string }[];
}

const idOf = ({ fullyQualifiedName, field = [] }: Entity) =>
  [fullyQualifiedName, ...field].join(" ");

/** An empty `column` stands for the table, and "*" for each column. */
const entityOf = (table: Table, column: string): Entity => ({
  fullyQualifiedName: `bigquery:${fullName(table.tableReference)}`,
  field: column ? column.split(".") : undefined,
});

async function search(table: Table, column: string, direction: string, maxDepth: number) {
  const place = url`/v1/projects/${table.tableReference.projectId}/locations/${table.location ?? "US"}`;
  const replies = await post<{ links?: Link[] }[]>(`${place}:searchLineageStreaming`, {
    direction,
    rootCriteria: { entities: { entities: [entityOf(table, column)] } },
    limits: { maxDepth },
  });
  return replies
    .flatMap(({ links = [] }) => links)
    .filter(({ source, target }) => idOf(source) !== idOf(target));
}

function tableOf({ fullyQualifiedName }: Entity) {
  const [, projectId, datasetId, tableId] =
    /^bigquery:([^.]+)\.([^.]+)\.(.+)$/.exec(fullyQualifiedName) ?? [];
  return projectId && datasetId && tableId
    ? { projectId, datasetId, tableId: tableId.replaceAll("`", "") }
    : undefined;
}

function EntityBox({ entity }: { entity: Entity }) {
  const table = tableOf(entity);
  if (!table) {
    const name = entity.fullyQualifiedName.replace(/^\w+:|`/g, "");
    return (
      <>
        <b title={name}>{name}</b>
        <small>Cloud Storage</small>
      </>
    );
  }
  return (
    <>
      <b>{entity.field?.join(".") ?? <TableLink table={table} label={table.tableId} />}</b>
      <small>{entity.field ? <TableLink table={table} /> : table.datasetId}</small>
    </>
  );
}

function LinkGraph({ table, column }: { table: Table; column: string }) {
  const STEPS = 4;
  const start = idOf(entityOf(table, column));
  const loading = useLoad(
    () => Promise.all(["UPSTREAM", "DOWNSTREAM"].map((way) => search(table, column, way, STEPS))),
    [start],
  );
  return (
    <Await on={loading}>
      {(found) => {
        const links = found.flat();
        const entities = new Map(
          links
            .flatMap(({ source, target }) => [source, target])
            .map((entity) => [idOf(entity), entity]),
        );
        const inputs = Map.groupBy(links, ({ target }) => idOf(target));
        const nodes = [...entities].map(([id, entity]) => ({
          id,
          inputs: [...new Set(inputs.get(id)?.map(({ source }) => idOf(source)))],
          marked: id === start,
          content: <EntityBox entity={entity} />,
        }));
        return nodes.length > 0 ? (
          <Graph nodes={nodes} />
        ) : (
          <Empty title="No lineage">
            <p>No job has filled this from other data, or filled another table from it.</p>
          </Empty>
        );
      }}
    </Await>
  );
}

function ColumnSources({ table }: { table: Table }) {
  const links =
    useLoad(() => search(table, "*", "UPSTREAM", 1), [table.tableReference]).value ?? [];
  return (
    <List
      items={links.toSorted((a, b) => idOf(a.target).localeCompare(idOf(b.target)))}
      columns={{
        Column: ({ target }) => <code>{target.field?.join(".")}</code>,
        "Comes from": ({ source }) => <code>{source.field?.join(".")}</code>,
        In: ({ source }) => {
          const from = tableOf(source);
          return from && <TableLink table={from} />;
        },
        How: ({ dependencyInfo = [] }) =>
          dependencyInfo.map(({ dependencyType: type }) => (
            <Badge key={type}>{type === "EXACT_COPY" ? "Copied" : "Derived"}</Badge>
          )),
      }}
    />
  );
}

export function Lineage({ table }: { table: Table }) {
  const [column, setColumn] = useState("");
  const columns = table.schema?.fields?.map(({ name }) => name) ?? [];
  return (
    <Body>
      <div class="toolbar">
        <Menu
          label="Follow"
          value={column}
          options={["", ...columns]}
          describe={(name) => name || "The whole table"}
          onChange={setColumn}
        />
      </div>
      <LinkGraph table={table} column={column} />
      {!column && <ColumnSources table={table} />}
    </Body>
  );
}
