// Where a table's rows came from and where they went, from the Data Lineage API.
import { type Table, fullName } from "../api/bigquery";
import { post, url } from "../api/http";
import { useLoad } from "../store";
import { Graph } from "../ui/graph";
import { Await, Body, Empty } from "../ui/parts";
import { TableLink } from "./dataset-page";

type Link = Record<"source" | "target", { fullyQualifiedName: string }>;

const STEPS = 3;

/** The inputs of everything within a few steps upstream or downstream of `start`. */
async function loadInputs(table: Table, start: string) {
  const path = url`/v1/projects/${table.tableReference.projectId}/locations/${(table.location ?? "US").toLowerCase()}`;
  const inputs = new Map<string, Set<string>>();
  const inputsOf = (name: string) => inputs.get(name) ?? inputs.set(name, new Set()).get(name);
  async function follow(name: string, side: keyof Link, steps: number) {
    const { links = [] } = await post<{ links?: Link[] }>(`${path}:searchLinks`, {
      [side]: { fullyQualifiedName: name },
    });
    for (const link of links) {
      const [source, target] = [link.source.fullyQualifiedName, link.target.fullyQualifiedName];
      if (source === target || inputsOf(target)?.has(source)) continue;
      inputsOf(source);
      inputsOf(target)?.add(source);
      if (steps > 1) await follow(side === "source" ? target : source, side, steps - 1);
    }
  }
  await Promise.all([follow(start, "source", STEPS), follow(start, "target", STEPS)]);
  return inputs;
}

function Entity({ name }: { name: string }) {
  const [, projectId, datasetId, tableId] = /^bigquery:([^.]+)\.([^.]+)\.(.+)$/.exec(name) ?? [];
  if (!projectId || !datasetId || !tableId) {
    return (
      <>
        <b title={name}>{name.slice(name.indexOf(":") + 1).replaceAll("`", "")}</b>
        <small>Cloud Storage</small>
      </>
    );
  }
  return (
    <>
      <b>
        <TableLink table={{ projectId, datasetId, tableId }} label={tableId} />
      </b>
      <small>{datasetId}</small>
    </>
  );
}

export function Lineage({ table }: { table: Table }) {
  const start = `bigquery:${fullName(table.tableReference)}`;
  const loading = useLoad(() => loadInputs(table, start), [start]);
  return (
    <Await on={loading}>
      {(inputs) =>
        inputs.size === 0 ? (
          <Empty title="No lineage">
            <p>No job has filled this from other data, or filled another table from it.</p>
          </Empty>
        ) : (
          <Body>
            <Graph
              nodes={[...inputs].map(([id, from]) => ({
                id,
                inputs: [...from],
                marked: id === start,
                content: <Entity name={id} />,
              }))}
            />
          </Body>
        )
      }
    </Await>
  );
}
