// What is shown under the canvas: a node's rows, the script, and the pipeline's runs.
import { Eye } from "lucide-preact";
import { useState } from "preact/hooks";
import { listVisibleJobs, succeeded } from "../api/bigquery";
import { call } from "../api/http";
import { type Compilation, type PipelineNode, pipelineOf, startPreview } from "../api/pipelines";
import { resultRows } from "../api/rows";
import { type Schedule, ScheduleLink, listSchedules } from "../automation/schedules";
import { duration, plural, time } from "../format";
import { JobLink, JobState, elapsed } from "../jobs/job-facts";
import { refresh, useLoad } from "../store";
import { SqlText } from "../ui/editor";
import { Grid } from "../ui/grid";
import { Await, Body, Button, Empty, Failure, List } from "../ui/parts";

interface PreviewProps {
  project: string;
  nodes: PipelineNode[];
  name: string;
}

function Rows({ project, nodes, name }: PreviewProps) {
  const rows = useLoad(
    async () => resultRows(await succeeded(await startPreview(project, nodes, name))),
    [],
    { once: true },
  );
  return <Await on={rows}>{(source) => <Grid source={source} />}</Await>;
}

/** A preview runs a query, so it waits to be asked. Give it a new `key` when its rows may differ. */
export function Preview({
  compiled,
  ...props
}: PreviewProps & { compiled?: Compilation["nodes"][number] }) {
  const [asked, ask] = useState(false);
  if (compiled?.error && !compiled.schema) return <Failure message={compiled.error} />;
  if (compiled && !compiled.schema) return <Empty title="A node before this one has a mistake" />;
  if (asked) return <Rows {...props} />;
  const fields = compiled?.schema?.fields;
  return (
    <>
      {compiled?.error && <Failure message={compiled.error} />}
      <Empty title={fields ? `${props.name} has ${plural(fields.length, "column")}` : props.name}>
        <Button icon={Eye} label="Preview 100 rows" onClick={() => ask(true)} />
      </Empty>
    </>
  );
}

export function Script({ compilation: { script, error = "" } }: { compilation: Compilation }) {
  return script ? (
    <Body>
      <SqlText sql={script} />
    </Body>
  ) : (
    <Failure message={error} />
  );
}

function ScheduleNote({
  project,
  schedule,
  script,
}: {
  project: string;
  schedule: Schedule;
  script?: string;
}) {
  const stale = script && script !== schedule.params?.query;
  const update = () =>
    call("PATCH", `/v1/${schedule.name}?updateMask=params`, { params: { query: script } }).then(
      refresh,
    );
  return (
    <p class="note named">
      <span class="grow">
        The schedule <ScheduleLink project={project} schedule={schedule} /> runs{" "}
        {stale ? "another version" : "it"} {schedule.schedule}.
      </span>
      {stale && <Button label="Use this version" onClick={update} />}
    </p>
  );
}

/** `script` is the saved pipeline's. */
export function Runs({ project, id, script }: { project: string; id: string; script?: string }) {
  const schedules = useLoad(() => listSchedules(project), [project]);
  const jobs = useLoad(() => listVisibleJobs(project), [project], { everyMs: 5000 });
  return (
    <Await on={jobs}>
      {(all) => (
        <Body>
          {schedules.value
            ?.filter(({ params }) => pipelineOf(params?.query) === id)
            .map((schedule) => (
              <ScheduleNote
                key={schedule.name}
                project={project}
                schedule={schedule}
                script={script}
              />
            ))}
          <List
            items={all.filter(({ configuration }) => pipelineOf(configuration.query?.query) === id)}
            columns={{
              State: (job) => <JobState job={job} />,
              Job: (job) => (
                <JobLink
                  job={job}
                  label={job.status.errorResult?.message ?? job.jobReference.jobId}
                />
              ),
              Member: (job) => job.user_email,
              Started: (job) => <time>{time(job.statistics.creationTime)}</time>,
              Duration: (job) => duration(elapsed(job)),
            }}
            numbers={["Duration"]}
            empty={<Empty title="It has not run yet" />}
          />
        </Body>
      )}
    </Await>
  );
}
