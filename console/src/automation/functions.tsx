// Cloud Functions: the list, one function with its log, and writing a new one.
import { python } from "@codemirror/lang-python";
import { strToU8, zipSync } from "fflate";
import { Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { LogEntries } from "../admin/logs";
import type { Catalog } from "../api/catalog";
import { call, get, list, post, upload, url } from "../api/http";
import { lastPart, time } from "../format";
import { go, href } from "../router";
import { useLoad } from "../store";
import { Form, type FormValues, Input, confirmThen, openDialog } from "../ui/dialog";
import { Editor } from "../ui/editor";
import { Await, Body, Button, Empty, Facts, Failure, List, Page, State } from "../ui/parts";

interface CloudFunction {
  name: string;
  state: string;
  updateTime?: string;
  url?: string;
  buildConfig: { runtime: string; entryPoint: string };
  eventTrigger?: { eventFilters?: { value: string }[] };
  stateMessages?: { message: string }[];
}

interface Operation {
  name: string;
  done?: boolean;
  error?: { message: string };
}

const HTTP_TRIGGER = "An HTTP request";
const BUCKET_TRIGGER = "A new file in ";
const EVENT_SOURCE = `import functions_framework


@functions_framework.cloud_event
def main(event):
    print(f"{event.data['name']} arrived in {event.data['bucket']}")
`;
const HTTP_SOURCE = `import functions_framework


@functions_framework.http
def main(request):
    return f"Hello, {request.args.get('name', 'walker')}"
`;

const collection = (project: string, region: string) =>
  url`/v2/projects/${project}/locations/${region}/functions`;

function triggerOf({ eventTrigger }: CloudFunction) {
  return eventTrigger
    ? BUCKET_TRIGGER + (eventTrigger.eventFilters?.[0]?.value ?? "")
    : HTTP_TRIGGER;
}

async function settle(operation: Operation) {
  while (!operation.done) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    operation = await get<Operation>(`/v2/${operation.name}`);
  }
  if (operation.error) throw new Error(operation.error.message);
}

async function deploy(project: string, value: FormValues, source: string) {
  const path = collection(project, value("Region"));
  const { uploadUrl, storageSource } = await post<{ uploadUrl: string; storageSource: object }>(
    `${path}:generateUploadUrl`,
  );
  const requirements = value("Packages").split(/\s+/).join("\n");
  const archive = zipSync({
    "main.py": strToU8(source),
    "requirements.txt": strToU8(requirements),
  });
  const target = new URL(uploadUrl);
  const unbound = target.pathname.replace(/^\/t\/[^/]+/, "");
  await upload(
    "PUT",
    unbound + target.search,
    new Blob([archive.slice()], { type: "application/zip" }),
  );
  const eventTrigger = {
    eventType: "google.cloud.storage.object.v1.finalized",
    eventFilters: [{ attribute: "bucket", value: value("Trigger").slice(BUCKET_TRIGGER.length) }],
  };
  const created = post<Operation>(path + url`?functionId=${value("Name")}`, {
    buildConfig: {
      runtime: "python312",
      entryPoint: value("Entry point"),
      source: { storageSource },
    },
    ...(value("Trigger") !== HTTP_TRIGGER && { eventTrigger }),
  });
  await settle(await created);
  go(project, "function", value("Region"), value("Name"));
}

function NewFunction({ project, catalog }: { project: string; catalog?: Catalog }) {
  const triggers = [
    ...(catalog?.buckets ?? []).map(({ name }) => BUCKET_TRIGGER + name),
    HTTP_TRIGGER,
  ];
  const [trigger, setTrigger] = useState(triggers[0]);
  const [edited, setEdited] = useState<string>();
  const example = trigger === HTTP_TRIGGER ? HTTP_SOURCE : EVENT_SOURCE;
  const source = edited ?? example;
  return (
    <Form action="Deploy" onSubmit={(value) => deploy(project, value, source)}>
      <div class="pair">
        <Input label="Name" />
        <Input label="Region" initial="us-central1" />
        <Input label="Trigger" choices={triggers} onPick={setTrigger} />
        <Input label="Entry point" initial="main" />
      </div>
      <Input label="Packages" hint="As in requirements.txt, with spaces between them" optional />
      <h3>main.py</h3>
      <Editor
        key={example}
        label="main.py"
        initial={source}
        extensions={python()}
        onChange={setEdited}
      />
    </Form>
  );
}

export function FunctionsPage({ project, catalog }: { project: string; catalog?: Catalog }) {
  const loading = useLoad(
    () => list<CloudFunction>(collection(project, "-"), "functions"),
    [project],
    { everyMs: 5000 },
  );
  const create = () =>
    openDialog("New Python function", <NewFunction project={project} catalog={catalog} />, true);
  return (
    <Page
      title="Functions"
      actions={<Button kind="primary" icon={Plus} label="New function" onClick={create} />}
    >
      <Await on={loading}>
        {(functions) => (
          <Body>
            <List
              items={functions}
              columns={{
                Name: ({ name }) => (
                  <a href={href(project, "function", name.split("/")[3] ?? "", lastPart(name))}>
                    {lastPart(name)}
                  </a>
                ),
                State: ({ state }) => <State state={state} />,
                Trigger: triggerOf,
                Runtime: ({ buildConfig }) => buildConfig.runtime,
                Deployed: ({ updateTime }) => time(updateTime),
              }}
              empty={
                <Empty title="No functions yet">
                  <p>A function runs your code when a file lands in a bucket, or on a request.</p>
                </Empty>
              }
            />
          </Body>
        )}
      </Await>
    </Page>
  );
}

export function FunctionPage({
  project,
  region,
  id,
}: {
  project: string;
  region: string;
  id: string;
}) {
  const path = collection(project, region) + url`/${id}`;
  const loading = useLoad(() => get<CloudFunction>(path), [path], { everyMs: 5000 });
  const remove = () =>
    confirmThen("Delete function", `This stops and deletes ${id}.`, async () => {
      await settle(await call<Operation>("DELETE", path));
      go(project, "functions");
    });
  return (
    <Page
      above={<a href={href(project, "functions")}>Functions</a>}
      title={id}
      actions={<Button icon={Trash2} label="Delete" onClick={remove} />}
    >
      <Await on={loading}>
        {(found) => (
          <Body>
            {found.stateMessages?.map(({ message }) => (
              <Failure key={message} message={message} />
            ))}
            <Facts
              of={{
                State: <State state={found.state} />,
                Trigger: triggerOf(found),
                Address: !found.eventTrigger && found.url,
                Runtime: found.buildConfig.runtime,
                "Entry point": found.buildConfig.entryPoint,
                Deployed: time(found.updateTime),
              }}
            />
            <h2>Log</h2>
            <LogEntries
              project={project}
              filter={`resource.labels.service_name=${JSON.stringify(id)}`}
            />
          </Body>
        )}
      </Await>
    </Page>
  );
}
