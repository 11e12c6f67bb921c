// The editor's tabs and saved queries, which this browser keeps, and the jobs that tabs run.
import { type Job, finished, jobPath, queryConfiguration, startJob } from "../api/bigquery";
import { post } from "../api/http";
import { redirect, go } from "../router";
import { Store, refresh, remembered } from "../store";

export interface Query {
  id: string;
  project: string;
  name: string;
  sql: string;
  open: boolean;
  saved?: boolean;
}

export interface Run {
  /** Absent until the server has taken it. */
  job?: Job;
  error?: string;
  done?: boolean;
}

export const queries = remembered<Query[]>("queries", []);
export const runs = new Store<Record<string, Run>>({});

// Another window's edits would otherwise be overwritten by this one's next.
addEventListener("storage", ({ key, newValue }) => {
  if (key === "tarn.queries" && newValue) queries.set(JSON.parse(newValue));
});

export function updateQuery(id: string, change: Partial<Query>) {
  const all = queries.value.map((query) => (query.id === id ? { ...query, ...change } : query));
  queries.set(all.filter((query) => query.open || query.saved));
}

/** Opens `sql` in a new tab. It is never run unasked, since it may come from a link. */
export function openQuery(project: string, sql = "", name?: string, replace = false) {
  const id = Math.random().toString(36).slice(2, 10);
  let number = 1;
  while (queries.value.some((query) => query.name === `Query ${number}`)) number += 1;
  queries.set([
    ...queries.value,
    { id, project, name: name ?? `Query ${number}`, sql, open: true },
  ]);
  (replace ? redirect : go)(project, "query", id);
}

export async function runQuery({ id, project }: Query, sql: string) {
  if (runs.value[id] && !runs.value[id].done) return;
  const show = (run: Run) => runs.set({ ...runs.value, [id]: run });
  show({});
  try {
    const started = await startJob(project, queryConfiguration(sql));
    if (started.status.state !== "DONE") show({ job: started });
    const job = await finished(started);
    show({ job, done: true, error: job.status.errorResult?.message });
    if (job.statistics.query?.statementType !== "SELECT") refresh();
  } catch (error) {
    show({ done: true, error: (error as Error).message });
  }
}

export const cancelJob = (job: Job) => post(jobPath(job.jobReference, "jobs", "/cancel"));
