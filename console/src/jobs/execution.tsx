// How a query ran: its stages, and what spared it work or could have.
import {
  type Job,
  type Stage,
  type Table,
  partitionKey,
  shortName,
  tablePath,
} from "../api/bigquery";
import { get } from "../api/http";
import { count, duration, plural } from "../format";
import { useLoad } from "../store";
import { Graph } from "../ui/graph";
import { Body } from "../ui/parts";

async function partitionedTables(job: Job) {
  const references = job.statistics.query?.referencedTables ?? [];
  const tables = await Promise.all(
    references.map((table) => get<Table>(tablePath(table)).catch(() => [])),
  );
  return tables.flat().filter(partitionKey);
}

function pruningNote(read: number, tables: Table[]) {
  const total = tables.reduce((sum, table) => sum + Number(table.numPartitions ?? 0), 0);
  const names = tables.map((table) => shortName(table.tableReference)).join(", ");
  const note = `Read ${count(read)} of the ${plural(total, "partition")} now in ${names}.`;
  if (read < total || total < 2) return note;
  return (
    `${note} To skip some, compare ${tables.map(partitionKey).join(" or ")} with a constant. A filter ` +
    "does not prune if it uses a subquery, another column or a function such as EXTRACT(MONTH …), " +
    "or is joined by OR to a filter on something else."
  );
}

function notesOn(job: Job, partitioned: Table[]) {
  const { cacheHit, totalPartitionsProcessed, materializedViewStatistics } =
    job.statistics.query ?? {};
  if (cacheHit) return ["Answered from the result cache, so nothing was read."];
  const views = (materializedViewStatistics?.materializedView ?? []).map(
    ({ tableReference, chosen, explanation }) =>
      chosen
        ? `Answered from the materialized view ${shortName(tableReference)}.`
        : `The materialized view ${shortName(tableReference)} was not used: ${explanation}`,
  );
  return partitioned.length === 0
    ? views
    : [pruningNote(Number(totalPartitionsProcessed ?? 0), partitioned), ...views];
}

function StageBox({ stage }: { stage: Stage }) {
  const table = stage.steps?.[0]?.substeps[0]?.replace(/^FROM (.*[.:](?=.*\.))?/, "");
  return (
    <>
      <b>
        {stage.name.replace(/^S\w+: /, "")} <small>{duration(stage.slotMs)}</small>
      </b>
      {table && <span title={table}>{table}</span>}
      <small>
        {count(stage.recordsRead)} → {plural(stage.recordsWritten, "row")}
      </small>
    </>
  );
}

export function Execution({ job }: { job: Job }) {
  const partitioned = useLoad(() => partitionedTables(job), [job.jobReference]);
  const stages = job.statistics.query?.queryPlan ?? [];
  const slowest = Math.max(1, ...stages.map((stage) => Number(stage.slotMs)));
  const nodes = stages.map((stage) => ({
    id: stage.id,
    inputs: stage.inputStages ?? [],
    marked: Number(stage.slotMs) === slowest,
    content: <StageBox stage={stage} />,
  }));
  return (
    <Body>
      {notesOn(job, partitioned.value ?? []).map((note) => (
        <p key={note} class="note">
          {note}
        </p>
      ))}
      {nodes.length > 0 ? (
        <Graph nodes={nodes} />
      ) : (
        <p class="muted">This job has no stages of its own.</p>
      )}
    </Body>
  );
}
