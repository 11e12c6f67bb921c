// The parts of BigQuery's REST API that the console uses.
import { get, post, url } from "./http";

export interface TableReference {
  projectId: string;
  datasetId: string;
  tableId: string;
}

export interface Field {
  name: string;
  type: string;
  mode?: string;
  description?: string;
  fields?: Field[];
}

export interface Dataset {
  datasetReference: { datasetId: string };
  location: string;
  description?: string;
  creationTime?: string;
  lastModifiedTime?: string;
  maxTimeTravelHours?: string;
}

export interface Table {
  tableReference: TableReference;
  type: string;
  schema?: { fields?: Field[] };
  description?: string;
  location?: string;
  labels?: Record<string, string>;
  numRows?: string;
  numBytes?: string;
  numPartitions?: string;
  creationTime?: string;
  lastModifiedTime?: string;
  expirationTime?: string;
  timePartitioning?: { type: string; field?: string };
  rangePartitioning?: { field: string };
  requirePartitionFilter?: boolean;
  clustering?: { fields: string[] };
  view?: { query: string };
  materializedView?: { query: string };
  externalDataConfiguration?: { sourceUris: string[] };
}

export interface Routine {
  routineReference: { datasetId: string; routineId: string };
  routineType: string;
  language?: string;
  description?: string;
  arguments?: { name?: string; dataType?: { typeKind: string } }[];
  definitionBody?: string;
  lastModifiedTime?: string;
}

export interface Stage {
  id: string;
  name: string;
  inputStages?: string[];
  recordsRead: string;
  recordsWritten: string;
  slotMs: string;
  steps?: { substeps: string[] }[];
}

/** What one scan made of its table's partitions or clusters. */
export interface Pruning {
  table: TableReference;
  kind: "PARTITIONING" | "CLUSTERING";
  columns: string[];
  partitionsRead?: string;
  partitionsTotal?: string;
  /** Why nothing was skipped, as a code and in words. */
  cause?: string;
  explanation?: string;
}

interface Writes {
  destinationTable?: TableReference;
}

export interface Job {
  jobReference: { projectId: string; jobId: string; location?: string };
  user_email?: string;
  status: { state: string; errorResult?: { message: string }; errors?: { message: string }[] };
  configuration: {
    jobType: string;
    labels?: Record<string, string>;
    query?: Writes & { query: string };
    load?: Writes & { sourceUris?: string[] };
    copy?: Writes;
  };
  statistics: {
    creationTime: string;
    startTime?: string;
    endTime?: string;
    totalBytesProcessed?: string;
    totalSlotMs?: string;
    numChildJobs?: string;
    reservation_id?: string;
    load?: { outputRows?: string };
    query?: {
      statementType?: string;
      totalBytesBilled?: string;
      /** Where it ran and why, if a cluster is attached or was asked for. */
      placement?: { reason: string };
      scanPruning?: Pruning[];
      numDmlAffectedRows?: string;
      cacheHit?: boolean;
      referencedTables?: TableReference[];
      ddlTargetTable?: TableReference;
      queryPlan?: Stage[];
      materializedViewStatistics?: {
        materializedView?: {
          tableReference: TableReference;
          chosen?: boolean;
          explanation?: string;
        }[];
      };
    };
  };
}

export const projectPath = (project: string) => url`/bigquery/v2/projects/${project}`;
export const datasetPath = (project: string, dataset: string) =>
  projectPath(project) + url`/datasets/${dataset}`;
export const tablePath = (table: TableReference) =>
  datasetPath(table.projectId, table.datasetId) + url`/tables/${table.tableId}`;

export function jobPath(job: Job["jobReference"], collection = "jobs", verb = "") {
  const path = `${projectPath(job.projectId)}/${collection}/${url`${job.jobId}`}${verb}`;
  return path + url`?location=${job.location ?? ""}`;
}

export const shortName = (table: TableReference) => `${table.datasetId}.${table.tableId}`;
export const fullName = (table: TableReference) => `${table.projectId}.${shortName(table)}`;

/** `name` as a quoted SQL identifier. */
export const quoted = (name: string) => `\`${name.replace(/[\\`]/g, "\\$&")}\``;

export const partitionKey = (table: Table) =>
  table.rangePartitioning?.field ??
  (table.timePartitioning && (table.timePartitioning.field ?? "_PARTITIONTIME"));

/** A query's settings, with the dialect filled in. */
export const queryConfiguration = (query: string, more: object = {}) => ({
  query: { query, useLegacySql: false, ...more },
});

export const startJob = (project: string, configuration: object) =>
  post<Job>(`${projectPath(project)}/jobs`, { configuration });

/** Waits until the job is done, whether or not it succeeds. */
export async function finished(job: Job): Promise<Job> {
  for (let pause = 20; job.status.state !== "DONE"; pause = Math.min(pause * 1.5, 1000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    job = await get<Job>(jobPath(job.jobReference));
  }
  return job;
}

/** Throws unless the job succeeds. */
export async function succeeded(started: Job) {
  const job = await finished(started);
  if (job.status.errorResult) throw new Error(job.status.errorResult.message);
  return job;
}

export const runJob = async (project: string, configuration: object) =>
  succeeded(await startJob(project, configuration));

/** Marks the queries that the console runs for its own views, which a personal history omits. */
export const OWN_LABEL = "tarn_console";

export const isUsersJob = (job: Job) =>
  ![OWN_LABEL, "tarn_pipeline_preview"].some((label) => job.configuration.labels?.[label]);

export const runOwnQuery = (project: string, sql: string, more?: object) =>
  runJob(project, { ...queryConfiguration(sql, more), labels: { [OWN_LABEL]: "true" } });

/** Everyone's latest jobs if the member may see them, or else their own. */
export const listVisibleJobs = (project: string, parameters: Record<string, string> = {}) =>
  listJobs(project, { ...parameters, allUsers: "true" }).catch(() => listJobs(project, parameters));

export async function listJobs(project: string, parameters: Record<string, string>) {
  const query = new URLSearchParams({ projection: "full", maxResults: "1000", ...parameters });
  const { jobs = [] } = await get<{ jobs?: Job[] }>(`${projectPath(project)}/jobs?${query}`);
  return jobs;
}
