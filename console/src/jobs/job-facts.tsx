// What can be said of one job.
import { type Job, listVisibleJobs, shortName } from "../api/bigquery";
import { pipelineOf } from "../api/pipelines";
import { bytes, cost, count, duration, time } from "../format";
import { href } from "../router";
import { TableLink } from "../tables/dataset-page";
import { SqlText } from "../ui/editor";
import { Body, Facts, Failure, State } from "../ui/parts";

/** The table that the job changed, unless that only holds its result. */
export function destinationOf({ configuration: { query, load, copy }, statistics }: Job) {
  const table = statistics.query?.ddlTargetTable ?? (query ?? load ?? copy)?.destinationTable;
  return table?.datasetId.startsWith("_") ? undefined : table;
}

export const elapsed = ({ statistics: { startTime, endTime } }: Job) =>
  endTime === undefined ? undefined : Number(endTime) - Number(startTime ?? endTime);

export const childrenOf = ({ jobReference: { projectId, jobId } }: Job) =>
  listVisibleJobs(projectId, { parentJobId: jobId });

export function JobState({ job: { status } }: { job: Job }) {
  return (
    <State state={status.errorResult ? "FAILED" : status.state.replace("DONE", "SUCCEEDED")} />
  );
}

function summaryOf(job: Job) {
  const { query, jobType } = job.configuration;
  const pipeline = pipelineOf(query?.query);
  if (pipeline) return `Pipeline ${pipeline}`;
  if (query)
    return query.query
      .replace(/^\s*--.*$/gm, "")
      .trim()
      .slice(0, 200);
  const table = destinationOf(job);
  return table && `${jobType} into ${shortName(table)}`;
}

export function JobLink({ job, label = summaryOf(job) }: { job: Job; label?: string }) {
  const { projectId, location = "", jobId } = job.jobReference;
  return (
    <a class="summary" href={href(projectId, "job", location, jobId)}>
      {label || jobId}
    </a>
  );
}

export function JobInformation({ job }: { job: Job }) {
  const { statistics, configuration, status } = job;
  const destination = destinationOf(job);
  const messages = new Set(
    [status.errorResult, ...(status.errors ?? [])].flatMap((error) => error?.message ?? []),
  );
  return (
    <Body>
      {[...messages].map((message) => (
        <Failure key={message} message={message} />
      ))}
      <Facts
        tiles
        of={{
          Duration: duration(elapsed(job)),
          "Bytes processed": statistics.query && bytes(statistics.totalBytesProcessed),
          "Bytes billed": statistics.query && bytes(statistics.query.totalBytesBilled),
          "On-demand price": statistics.query && cost(statistics.query.totalBytesBilled),
          "Rows loaded": statistics.load && count(statistics.load.outputRows),
        }}
      />
      <Facts
        of={{
          State: <JobState job={job} />,
          "Job ID": job.jobReference.jobId,
          Type: statistics.query?.statementType ?? configuration.jobType,
          Member: job.user_email,
          Location: job.jobReference.location,
          Created: time(statistics.creationTime),
          Source: configuration.load?.sourceUris?.join(", "),
          Destination: destination && <TableLink table={destination} />,
          Placement: statistics.query?.placement?.reason,
          Reservation: statistics.reservation_id,
        }}
      />
      {configuration.query && <SqlText sql={configuration.query.query} />}
    </Body>
  );
}
