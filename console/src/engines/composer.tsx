// Airflow, as environments of the Cloud Composer API.
import { list, post, url } from "../api/http";
import { lastPart, locationOf, time } from "../format";
import { go, href } from "../router";
import { useLoad } from "../store";
import { openDialog } from "../ui/dialog";
import { Await, Body, Button, Empty, Facts, List, State } from "../ui/parts";

interface Environment {
  name: string;
  state: string;
  createTime: string;
  config: { airflowUri?: string; dagGcsPrefix: string };
}

async function showLogin({ name, config: { airflowUri } }: Environment) {
  const { user, password } = await post<{ user: string; password: string }>(`/v1/${name}:getLogin`);
  const address = (
    <a href={airflowUri} target="_blank" rel="noreferrer">
      {airflowUri}
    </a>
  );
  openDialog(
    `Sign in to ${lastPart(name)}`,
    <Facts
      of={{ Address: address, User: <code>{user}</code>, Password: <code>{password}</code> }}
    />,
  );
}

export function Environments({ project }: { project: string }) {
  const loading = useLoad(
    () => list<Environment>(url`/v1/projects/${project}/locations/-/environments`, "environments"),
    [project],
    { everyMs: 3000 },
  );
  const showLog = ({ name }: Environment) =>
    go(project, "logs", `resource.labels.environment_name=${JSON.stringify(lastPart(name))}`);
  return (
    <Await on={loading}>
      {(environments) => (
        <Body>
          <List
            items={environments}
            columns={{
              Environment: ({ name }) => lastPart(name),
              State: ({ state }) => <State service state={state} />,
              Region: ({ name }) => locationOf(name),
              DAGs: ({ config: { dagGcsPrefix: folder } }) => (
                <a href={href(project, "bucket", folder.split("/")[2] ?? "", "dags/")}>{folder}</a>
              ),
              Created: ({ createTime }) => <time>{time(createTime)}</time>,
              Actions: (environment) => (
                <div class="actions">
                  <Button label="Log" onClick={() => showLog(environment)} />
                  <Button
                    label="Open Airflow"
                    disabled={!environment.config.airflowUri}
                    onClick={() => showLogin(environment)}
                  />
                </div>
              ),
            }}
            empty={
              <Empty title="No Composer environments yet">
                <p>
                  Start Airflow with <code>tarn composer up</code>.
                </p>
              </Empty>
            }
          />
        </Body>
      )}
    </Await>
  );
}
