// A dataset's page and a routine's, and making a dataset.
import { Trash2 } from "lucide-preact";
import {
  type Dataset,
  type Routine,
  type TableReference,
  datasetPath,
  projectPath,
  shortName,
} from "../api/bigquery";
import { listTables } from "../api/catalog";
import { get, post, send, url } from "../api/http";
import { kindName, time } from "../format";
import { go, href } from "../router";
import { useLoad } from "../store";
import { Form, type FormValues, Input, confirmThen, openDialog } from "../ui/dialog";
import { SqlText } from "../ui/editor";
import { Await, Body, Button, Empty, Facts, List, Page } from "../ui/parts";

export function TableLink({
  table,
  label = shortName(table),
}: {
  table: TableReference;
  label?: string;
}) {
  return <a href={href(table.projectId, "table", table.datasetId, table.tableId)}>{label}</a>;
}

export function createDataset(project: string) {
  async function create(value: FormValues) {
    const datasetId = value("Name");
    await post(`${projectPath(project)}/datasets`, {
      datasetReference: { datasetId },
      location: value("Location"),
      description: value("Description") || undefined,
    });
    go(project, "dataset", datasetId);
  }
  openDialog(
    "New dataset",
    <Form action="Create dataset" onSubmit={create}>
      <Input label="Name" hint="Letters, digits and underscores" />
      <Input label="Location" initial="US" />
      <Input label="Description" optional />
    </Form>,
  );
}

export function DatasetPage({ project, id }: { project: string; id: string }) {
  const path = datasetPath(project, id);
  const loading = useLoad(() => Promise.all([get<Dataset>(path), listTables(project, id)]), [path]);
  const remove = () =>
    confirmThen("Delete dataset", `This deletes ${id} and everything in it.`, async () => {
      await send("DELETE", `${path}?deleteContents=true`);
      go(project);
    });
  return (
    <Page
      above="Dataset"
      title={id}
      actions={loading.value && <Button icon={Trash2} label="Delete" onClick={remove} />}
    >
      <Await on={loading}>
        {([dataset, tables]) => (
          <Body>
            <Facts
              of={{
                Description: dataset.description,
                "Data location": dataset.location,
                Created: time(dataset.creationTime),
                "Last modified": time(dataset.lastModifiedTime),
                "Time travel window": `${Number(dataset.maxTimeTravelHours ?? 168) / 24} days`,
              }}
            />
            <h2>Tables</h2>
            <List
              items={tables}
              columns={{
                Name: ({ tableReference }) => (
                  <TableLink table={tableReference} label={tableReference.tableId} />
                ),
                Type: (table) => kindName(table.type),
                Created: (table) => time(table.creationTime),
              }}
              empty={
                <Empty title="No tables yet">
                  <p>
                    Make one with SQL, or from a file in{" "}
                    <a href={href(project, "buckets")}>Storage</a>.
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

export function RoutinePage({
  project,
  dataset,
  id,
}: {
  project: string;
  dataset: string;
  id: string;
}) {
  const path = datasetPath(project, dataset) + url`/routines/${id}`;
  const loading = useLoad(() => get<Routine>(path), [path]);
  return (
    <Page above={`Routine in ${dataset}`} title={id}>
      <Await on={loading}>
        {(routine) => (
          <Body>
            <Facts
              of={{
                Description: routine.description,
                Type: kindName(routine.routineType),
                Language: routine.language,
                Arguments: routine.arguments
                  ?.map(({ name = "", dataType }) => `${name} ${dataType?.typeKind ?? "ANY TYPE"}`)
                  .join(", "),
                "Last modified": time(routine.lastModifiedTime),
              }}
            />
            <h2>Body</h2>
            <SqlText sql={routine.definitionBody ?? ""} />
          </Body>
        )}
      </Await>
    </Page>
  );
}
