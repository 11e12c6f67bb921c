// A table's versions: what made each, a look at its rows, and going back to it.
import {
  type Job,
  type Table,
  type TableReference,
  fullName,
  listVisibleJobs,
  quoted,
  runJob,
  runOwnQuery,
  shortName,
} from "../api/bigquery";
import { list, url } from "../api/http";
import { resultRows } from "../api/rows";
import { bytes, count, plural, time } from "../format";
import { JobLink, childrenOf, destinationOf } from "../jobs/job-facts";
import { useLoad } from "../store";
import { confirmThen, openDialog } from "../ui/dialog";
import { Grid } from "../ui/grid";
import { Await, Badge, Body, Button, List, notify } from "../ui/parts";

interface Version {
  timeMicros: string;
  numRows: string;
  numBytes: string;
}

const millis = (version: Version) => Number(version.timeMicros) / 1000;

/** The job, or the statement of a script, that was writing the table at that moment. */
async function madeBy(version: Version, table: TableReference): Promise<Job | undefined> {
  const at = Math.floor(millis(version));
  const ranThen = ({ statistics: { creationTime, endTime } }: Job) =>
    Number(creationTime) <= at && at <= Number(endTime) + 1;
  const writes = (job: Job) => {
    const destination = destinationOf(job);
    return ranThen(job) && destination && fullName(destination).split("$")[0] === fullName(table);
  };
  const jobs = await listVisibleJobs(table.projectId, {
    maxCreationTime: String(at),
    maxResults: "20",
  });
  const script = jobs.find((job) => ranThen(job) && job.statistics.numChildJobs);
  return jobs.find(writes) ?? (script && ((await childrenOf(script)).find(writes) ?? script));
}

function Maker({ table, version }: { table: TableReference; version: Version }) {
  const { value, error } = useLoad(
    async () => (await madeBy(version, table)) ?? null,
    [version.timeMicros],
    { once: true },
  );
  if (value) return <JobLink job={value} />;
  return <span class="summary muted">{(error || value === null) && "No job on record"}</span>;
}

const listVersions = ({ projectId, datasetId, tableId }: TableReference) =>
  list<Version>(
    url`/tarn/v1/projects/${projectId}/datasets/${datasetId}/tables/${tableId}/versions`,
    "versions",
  );

function PastRows({ table, version }: { table: TableReference; version: Version }) {
  const sql = `SELECT * FROM ${quoted(fullName(table))}
    FOR SYSTEM_TIME AS OF TIMESTAMP_MICROS(${BigInt(version.timeMicros)}) LIMIT 1000`;
  const rows = useLoad(async () => resultRows(await runOwnQuery(table.projectId, sql)), [sql], {
    once: true,
  });
  return <Await on={rows}>{(source) => <Grid source={source} />}</Await>;
}

/** Copies the past over the present, which keeps the table's settings and its history. */
function restore(table: TableReference, version: Version, next: Version) {
  const when = time(millis(version));
  const consequence = `${shortName(table)} goes back to its ${plural(version.numRows, "row")} of ${when}. The present rows stay in its history.`;
  confirmThen("Restore version", consequence, async () => {
    const at = Math.ceil(millis(version));
    if (at >= millis(next))
      throw new Error("This version lasted too briefly for a copy to name it");
    const sourceTable = { ...table, tableId: `${table.tableId}@${at}` };
    await runJob(table.projectId, {
      copy: { sourceTable, destinationTable: table, writeDisposition: "WRITE_TRUNCATE" },
    });
    notify(`Restored the version of ${when}`);
  });
}

export function History({ table: { tableReference: table } }: { table: Table }) {
  const loading = useLoad(() => listVersions(table), [table]);
  const preview = (version: Version) =>
    openDialog(
      `Up to 1,000 rows as of ${time(millis(version))}`,
      <PastRows table={table} version={version} />,
      true,
    );
  return (
    <Await on={loading}>
      {(versions) => (
        <Body>
          <List
            items={versions}
            columns={{
              Version: (version, index) => (
                <>
                  <time>{time(millis(version))}</time>
                  {index === 0 && <Badge tone="good">Current</Badge>}
                </>
              ),
              "Made by": (version) => <Maker table={table} version={version} />,
              Rows: (version) => count(version.numRows),
              Size: (version) => bytes(version.numBytes),
              Actions: (version, index) => (
                <div class="actions">
                  {index > 0 && (
                    <Button
                      label="Restore"
                      onClick={() => restore(table, version, versions[index - 1] ?? version)}
                    />
                  )}
                  <Button label="View rows" onClick={() => preview(version)} />
                </div>
              ),
            }}
            numbers={["Rows", "Size"]}
          />
        </Body>
      )}
    </Await>
  );
}
