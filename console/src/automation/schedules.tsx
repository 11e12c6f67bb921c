// Scheduled queries and their runs, through the Data Transfer API.
import { Pause, Play, Trash2 } from "lucide-preact";
import { call, get, list, post, send, url } from "../api/http";
import { lastPart, time } from "../format";
import { go, href } from "../router";
import { refresh, useLoad } from "../store";
import type { Query } from "../studio/queries";
import { Form, type FormValues, Input, confirmThen, openDialog } from "../ui/dialog";
import { SqlText } from "../ui/editor";
import { Await, Body, Button, Empty, Facts, List, Page, State } from "../ui/parts";

interface Schedule {
  name: string;
  displayName: string;
  schedule?: string;
  disabled?: boolean;
  nextRunTime?: string;
  params?: { query?: string };
}

interface Run {
  state: string;
  runTime?: string;
  endTime?: string;
  errorStatus?: { message?: string };
}

const collection = (project: string, location: string) =>
  url`/v1/projects/${project}/locations/${location}/transferConfigs`;
const addressOf = (project: string, { name }: Schedule) => [
  project,
  "schedule",
  name.split("/")[3] ?? "us",
  lastPart(name),
];

export function scheduleQuery({ project, name, sql }: Query) {
  async function create(value: FormValues) {
    const schedule = await post<Schedule>(collection(project, value("Location").toLowerCase()), {
      displayName: value("Name"),
      dataSourceId: "scheduled_query",
      schedule: value("Repeats"),
      params: { query: sql },
    });
    go(...addressOf(project, schedule));
  }
  openDialog(
    "Schedule query",
    <Form action="Schedule" onSubmit={create}>
      <Input label="Name" initial={name} />
      <Input label="Repeats" initial="every 24 hours" />
      <Input label="Location" initial="US" />
      <p class="muted">
        A schedule that is only an interval first runs at once. The SQL must write its own result,
        as INSERT, MERGE and CREATE TABLE do.
      </p>
    </Form>,
  );
}

export function SchedulesPage({ project }: { project: string }) {
  const loading = useLoad(
    () => list<Schedule>(url`/v1/projects/${project}/transferConfigs`, "transferConfigs"),
    [project],
  );
  return (
    <Page title="Schedules">
      <Await on={loading}>
        {(schedules) => (
          <Body>
            <List
              items={schedules}
              columns={{
                Name: (schedule) => (
                  <a href={href(...addressOf(project, schedule))}>{schedule.displayName}</a>
                ),
                State: (schedule) => <State state={schedule.disabled ? "PAUSED" : "ACTIVE"} />,
                Repeats: (schedule) => schedule.schedule,
                "Next run": (schedule) => time(schedule.nextRunTime),
              }}
              empty={
                <Empty title="No schedules yet">
                  <p>
                    Write a query in the <a href={href(project, "query")}>editor</a> and choose
                    Schedule.
                  </p>
                </Empty>
              }
            />
          </Body>
        )}
      </Await>
    </Page>
  );
}

export function SchedulePage({
  project,
  location,
  id,
}: {
  project: string;
  location: string;
  id: string;
}) {
  const path = collection(project, location) + url`/${id}`;
  const loading = useLoad(
    () =>
      Promise.all([
        get<Schedule>(path),
        get<{ transferRuns?: Run[] }>(`${path}/runs?pageSize=100`),
      ]),
    [path],
    { everyMs: 2000 },
  );
  const schedule = loading.value?.[0];
  const runNow = () =>
    post(`${path}:startManualRuns`, { requestedRunTime: new Date().toISOString() }).then(refresh);
  const toggle = () =>
    call("PATCH", `${path}?updateMask=disabled`, { disabled: !schedule?.disabled }).then(refresh);
  const remove = () =>
    confirmThen(
      "Delete schedule",
      "This deletes the schedule and the record of its runs.",
      async () => {
        await send("DELETE", path);
        go(project, "schedules");
      },
    );
  const actions = schedule && (
    <>
      <Button icon={Trash2} label="Delete" onClick={remove} />
      <Button
        icon={schedule.disabled ? Play : Pause}
        label={schedule.disabled ? "Resume" : "Pause"}
        onClick={toggle}
      />
      <Button kind="primary" icon={Play} label="Run now" onClick={runNow} />
    </>
  );
  return (
    <Page
      above={<a href={href(project, "schedules")}>Schedules</a>}
      title={schedule?.displayName ?? id}
      actions={actions}
    >
      <Await on={loading}>
        {([{ schedule: repeats, nextRunTime, params }, { transferRuns = [] }]) => (
          <Body>
            <Facts of={{ Repeats: repeats, "Next run": time(nextRunTime) }} />
            {params?.query && <SqlText sql={params.query} />}
            <h2>Runs</h2>
            <List
              items={transferRuns}
              columns={{
                State: (run) => <State state={run.state} />,
                "Run time": (run) => time(run.runTime),
                Finished: (run) => time(run.endTime),
                Error: (run) => run.errorStatus?.message,
              }}
              empty={<p class="muted">It has not run yet.</p>}
            />
          </Body>
        )}
      </Await>
    </Page>
  );
}
