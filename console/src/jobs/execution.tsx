// How a query ran: its stages, and what spared it work or could have.
import { type Job, type Pruning, type Stage, shortName } from "../api/bigquery";
import { count, duration, plural } from "../format";
import { Graph } from "../ui/graph";
import { Body } from "../ui/parts";

function pruningNote({
  table,
  kind,
  columns,
  partitionsRead,
  partitionsTotal,
  explanation = "",
}: Pruning) {
  const read =
    kind === "PARTITIONING"
      ? `Read ${count(partitionsRead)} of the ${plural(partitionsTotal, "partition")} of ${shortName(table)}.`
      : `${shortName(table)} is clustered by ${columns.join(", ")}${explanation ? "." : ", which the filter uses to skip blocks."}`;
  return `${read} ${explanation}`;
}

function notesOn(job: Job) {
  const {
    cacheHit,
    placement,
    scanPruning = [],
    materializedViewStatistics,
  } = job.statistics.query ?? {};
  if (cacheHit) return ["Answered from the result cache, so nothing was read."];
  const views = (materializedViewStatistics?.materializedView ?? []).map(
    ({ tableReference, chosen, explanation }) =>
      chosen
        ? `Answered from the materialized view ${shortName(tableReference)}.`
        : `The materialized view ${shortName(tableReference)} was not used: ${explanation}`,
  );
  const scans = scanPruning.filter(
    ({ kind, cause }) => kind === "PARTITIONING" || cause !== "NO_FILTER",
  );
  const place = placement ? [placement.reason] : [];
  return [...place, ...new Set(scans.map(pruningNote)), ...views];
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
      {notesOn(job).map((note) => (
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
