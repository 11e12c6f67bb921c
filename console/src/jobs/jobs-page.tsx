// The history of jobs.
import { type Job, isUsersJob, listJobs } from "../api/bigquery";
import type { Catalog } from "../api/catalog";
import { bytes, duration, kindName, time } from "../format";
import { type Loading, useLoad } from "../store";
import { AddressTabs, Await, Body, Empty, List, Page } from "../ui/parts";
import { Cost } from "./cost";
import { JobLink, JobState, elapsed } from "./job-facts";

export function JobList({ jobs, members }: { jobs: Job[]; members?: boolean }) {
  return (
    <List
      items={jobs}
      columns={{
        State: (job) => <JobState job={job} />,
        Type: (job) => kindName(job.configuration.jobType),
        Job: (job) => <JobLink job={job} />,
        ...(members && { Member: (job: Job) => job.user_email }),
        Created: (job) => <time>{time(job.statistics.creationTime)}</time>,
        Duration: (job) => duration(elapsed(job)),
        Processed: (job) => bytes(job.statistics.totalBytesProcessed),
        Billed: (job) => bytes(job.statistics.query?.totalBytesBilled),
      }}
      numbers={["Duration", "Processed", "Billed"]}
      empty={
        <Empty title="No jobs yet">
          <p>Queries, loads, copies and exports appear here.</p>
        </Empty>
      }
    />
  );
}

const TABS = { personal: "Personal history", project: "Project history", cost: "Cost" };

function JobHistory({ project, everyone }: { project: string; everyone: boolean }) {
  const loading = useLoad(
    () => listJobs(project, { allUsers: String(everyone) }),
    [project, everyone],
    { everyMs: 5000 },
  );
  return (
    <Await on={loading}>
      {(jobs) => (
        <Body>
          <JobList jobs={everyone ? jobs : jobs.filter(isUsersJob)} members={everyone} />
        </Body>
      )}
    </Await>
  );
}

export function JobsPage({
  project,
  tab = "personal",
  catalog,
}: {
  project: string;
  tab?: string;
  catalog: Loading<Catalog>;
}) {
  return (
    <Page title="Jobs">
      <AddressTabs labels={TABS} current={tab} under={[project, "jobs"]} />
      {tab === "cost" ? (
        <Await on={catalog}>{(value) => <Cost project={project} catalog={value} />}</Await>
      ) : (
        <JobHistory project={project} everyone={tab === "project"} />
      )}
    </Page>
  );
}
