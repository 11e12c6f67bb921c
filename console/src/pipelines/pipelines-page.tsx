// The project's pipelines, and making one.
import { Plus } from "lucide-preact";
import { post, url } from "../api/http";
import { type Pipeline, listPipelines, pipelinesPath } from "../api/pipelines";
import { lastPart, time } from "../format";
import { go, href } from "../router";
import { useLoad } from "../store";
import { Form, type FormValues, Input, openDialog } from "../ui/dialog";
import { Await, Body, Button, Empty, List, Page } from "../ui/parts";

function createPipeline(project: string) {
  async function create(value: FormValues) {
    await post(pipelinesPath(project) + url`?pipelineId=${value("Name")}`, {
      description: value("Description") || undefined,
    });
    go(project, "pipeline", value("Name"));
  }
  openDialog(
    "New pipeline",
    <Form action="Create pipeline" onSubmit={create}>
      <Input label="Name" hint="Lower-case letters, digits and dashes" />
      <Input label="Description" optional />
    </Form>,
  );
}

const tablesOf = ({ nodes = [] }: Pipeline, kind: "source" | "sink") =>
  nodes.flatMap((node) => node[kind]?.table ?? []).join(", ");

export function PipelinesPage({ project }: { project: string }) {
  const loading = useLoad(() => listPipelines(project), [project]);
  return (
    <Page
      title="Pipelines"
      actions={
        <Button
          kind="primary"
          icon={Plus}
          label="New pipeline"
          onClick={() => createPipeline(project)}
        />
      }
    >
      <Await on={loading}>
        {(pipelines) => (
          <Body>
            <List
              items={pipelines}
              columns={{
                Name: ({ name }) => (
                  <a href={href(project, "pipeline", lastPart(name))}>{lastPart(name)}</a>
                ),
                Description: ({ description }) => description,
                Reads: (pipeline) => tablesOf(pipeline, "source"),
                Writes: (pipeline) => tablesOf(pipeline, "sink"),
                Saved: ({ updateTime }) => <time>{time(updateTime)}</time>,
              }}
              empty={
                <Empty title="No pipelines yet">
                  <p>A pipeline cleans, joins and adds up tables, step by step on a canvas.</p>
                </Empty>
              }
            />
          </Body>
        )}
      </Await>
    </Page>
  );
}
