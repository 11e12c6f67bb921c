// A project at a glance, or a way to begin if it is empty.
import { Plus, Sparkles } from "lucide-preact";
import { isUsersJob, listJobs, queryConfiguration, runJob } from "../api/bigquery";
import type { Catalog } from "../api/catalog";
import { count } from "../format";
import { JobList } from "../jobs/jobs-page";
import { type Loading, refresh, useLoad } from "../store";
import { createDataset } from "../tables/dataset-page";
import { Await, Body, Button, Empty, Facts, Page } from "../ui/parts";
import { openQuery } from "./queries";
import sample from "./sample.sql";

const FIRST_QUERY = `-- Which huts earned the most this summer?
SELECT name, region, COUNT(*) AS bookings, SUM(price) AS revenue, ANY_VALUE(extras) AS extras
FROM fells.bookings
JOIN fells.huts USING (hut_id)
WHERE arrival BETWEEN '2026-06-01' AND '2026-08-31'
  AND status = 'confirmed'
GROUP BY name, region
ORDER BY revenue DESC`;

async function loadSample(project: string) {
  await runJob(project, queryConfiguration(sample));
  refresh();
  openQuery(project, FIRST_QUERY, "Summer revenue");
}

function Welcome({ project }: { project: string }) {
  return (
    <Empty title="This project is empty">
      <p>Load 200,000 bookings at mountain huts to try things out, or start with your own data.</p>
      <div class="actions">
        <Button
          kind="primary"
          icon={Sparkles}
          label="Load the sample warehouse"
          onClick={() => loadSample(project)}
        />
        <Button label="Create a dataset" onClick={() => createDataset(project)} />
      </div>
      <p>
        To point <code>bq</code>, <code>gcloud</code> and Google's libraries here, run{" "}
        <code>eval "$(tarn env)"</code>.
      </p>
    </Empty>
  );
}

function Overview({
  project,
  catalog: { datasets, buckets },
}: {
  project: string;
  catalog: Catalog;
}) {
  const jobs = useLoad(() => listJobs(project, { maxResults: "30" }), [project]);
  const totals = {
    Datasets: count(datasets.length),
    "Tables and views": count(datasets.flatMap(({ tables }) => tables).length),
    Routines: count(datasets.flatMap(({ routines }) => routines).length),
    Buckets: count(buckets.length),
  };
  return (
    <Body>
      <Facts tiles of={totals} />
      <h2>Your latest jobs</h2>
      <Await on={jobs}>
        {(latest) => <JobList jobs={latest.filter(isUsersJob).slice(0, 10)} />}
      </Await>
    </Body>
  );
}

export function Home({ project, catalog }: { project: string; catalog: Loading<Catalog> }) {
  const actions = <Button icon={Plus} label="New query" onClick={() => openQuery(project)} />;
  return (
    <Page above="Project" title={project} actions={actions}>
      <Await on={catalog}>
        {(value) =>
          value.datasets.length === 0 ? (
            <Welcome project={project} />
          ) : (
            <Overview project={project} catalog={value} />
          )
        }
      </Await>
    </Page>
  );
}
