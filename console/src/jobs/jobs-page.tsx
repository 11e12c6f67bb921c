// The history of jobs, and what they cost.
import { type Job, isUsersJob, listJobs, shortName } from "../api/bigquery";
import { bytes, cost, count, duration, time } from "../format";
import { go } from "../router";
import { useLoad } from "../store";
import { kindName } from "../tables/dataset-page";
import { Chart } from "../ui/chart";
import { Await, Body, Empty, Facts, List, Page, Tabs } from "../ui/parts";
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

const sum = (jobs: Job[], amount: (job: Job) => string | undefined) =>
  jobs.reduce((total, job) => total + Number(amount(job) ?? 0), 0);
const billed = (jobs: Job[]) => sum(jobs, (job) => job.statistics.query?.totalBytesBilled);
const slotMs = (jobs: Job[]) => sum(jobs, (job) => job.statistics.totalSlotMs);

/** A job counts in full under each of its keys. */
function Breakdown({
  name,
  jobs,
  keys,
}: {
  name: string;
  jobs: Job[];
  keys: (job: Job) => string[];
}) {
  const pairs = jobs.flatMap((job) => keys(job).map((key) => ({ key, job })));
  const groups = [...Map.groupBy(pairs, ({ key }) => key)]
    .map(([key, members]) => ({ key, jobs: members.map(({ job }) => job) }))
    .sort((a, b) => billed(b.jobs) - billed(a.jobs));
  return (
    <List
      items={groups.slice(0, 20)}
      columns={{
        [name]: ({ key }) => key,
        Jobs: (group) => count(group.jobs.length),
        "Slot time": (group) => duration(slotMs(group.jobs)),
        Billed: (group) => bytes(billed(group.jobs)),
        Price: (group) => cost(billed(group.jobs)),
      }}
      numbers={["Jobs", "Slot time", "Billed", "Price"]}
    />
  );
}

function Cost({ jobs }: { jobs: Job[] }) {
  const DAY = 86_400_000;
  const dayOf = (job: Job) => Math.floor(Number(job.statistics.creationTime) / DAY);
  const byDay = Map.groupBy(jobs, dayOf);
  const last = Math.max(Math.floor(Date.now() / DAY), ...byDay.keys());
  const points = Array.from({ length: 30 }, (_, index) => last - 29 + index).map((day) => ({
    label: new Date(day * DAY).toISOString().slice(0, 10),
    value: billed(byDay.get(day) ?? []),
  }));
  return (
    <>
      <Facts
        tiles
        of={{
          Jobs: count(jobs.length),
          "Bytes billed": bytes(billed(jobs)),
          "On-demand price": cost(billed(jobs)),
          "Slot time": duration(slotMs(jobs)),
        }}
      />
      <p class="muted">The project's latest 1,000 jobs, at $6.25 a TiB. Tarn charges nothing.</p>
      <h2>Bytes billed each day (UTC)</h2>
      <Chart title="Bytes billed each day" points={points} sizes />
      <Breakdown name="Member" jobs={jobs} keys={(job) => [job.user_email ?? ""]} />
      <Breakdown
        name="Table read"
        jobs={jobs}
        keys={(job) => job.statistics.query?.referencedTables?.map(shortName) ?? []}
      />
      <Breakdown
        name="Reservation"
        jobs={jobs}
        keys={(job) => [job.statistics.reservation_id ?? "On demand"]}
      />
    </>
  );
}

const TABS = { personal: "Personal history", project: "Project history", cost: "Cost" };

export function JobsPage({ project, tab = "personal" }: { project: string; tab?: string }) {
  const allUsers = String(tab !== "personal");
  const loading = useLoad(() => listJobs(project, { allUsers }), [project, allUsers], {
    everyMs: 5000,
  });
  const pick = (name: string) =>
    go(project, "jobs", Object.entries(TABS).find(([, label]) => label === name)?.[0] ?? "");
  return (
    <Page title="Jobs">
      <Tabs names={Object.values(TABS)} current={TABS[tab as keyof typeof TABS]} onPick={pick} />
      <Await on={loading}>
        {(jobs) => (
          <Body>
            {tab === "cost" ? (
              <Cost jobs={jobs} />
            ) : (
              <JobList
                jobs={tab === "project" ? jobs : jobs.filter(isUsersJob)}
                members={tab === "project"}
              />
            )}
          </Body>
        )}
      </Await>
    </Page>
  );
}
