// What a member may do in the project or in one of its datasets or buckets, and through which role.
import { useState } from "preact/hooks";
import type { Catalog } from "../api/catalog";
import { post } from "../api/http";
import { memberOf } from "../api/iam";
import { useLoad, useSettled } from "../store";
import { openDialog } from "../ui/dialog";
import { Menu, TextField } from "../ui/fields";
import { Await, Badge, List } from "../ui/parts";

interface Explanation {
  permission: string;
  grant?: { role: string; resource: string };
}

const ABILITIES: Record<string, string> = {
  "bigquery.jobs.create": "Run queries",
  "bigquery.tables.list": "List tables",
  "bigquery.tables.getData": "Read tables",
  "bigquery.tables.updateData": "Change rows",
  "bigquery.tables.create": "Create tables",
  "bigquery.datasets.create": "Create datasets",
  "bigquery.jobs.listAll": "See everyone's jobs",
  "storage.objects.get": "Read files",
  "storage.objects.create": "Upload files",
  "resourcemanager.projects.setIamPolicy": "Grant roles",
};

/** The permissions that mean something on `resource`. */
function permissionsOn(resource: string) {
  const prefix = resource.startsWith("buckets/")
    ? "storage."
    : resource.includes("/datasets/")
      ? "bigquery.tables."
      : "";
  return Object.keys(ABILITIES).filter((permission) => permission.startsWith(prefix));
}

function Abilities({ member, resource }: { member: string; resource: string }) {
  const request = { member, resource, permissions: permissionsOn(resource) };
  const loading = useLoad(
    () => post<{ permissions: Explanation[] }>("/tarn/v1/access:explain", request),
    [request],
  );
  return (
    <Await on={loading}>
      {({ permissions }) => (
        <List
          items={permissions}
          columns={{
            Action: ({ permission }) => ABILITIES[permission],
            Allowed: ({ grant }) => (
              <Badge tone={grant ? "good" : "plain"}>{grant ? "Yes" : "No"}</Badge>
            ),
            Through: ({ grant }) =>
              grant && [grant.role, grant.resource].filter(Boolean).join(" on "),
          }}
        />
      )}
    </Await>
  );
}

function ViewAs({ initial, resources }: { initial: string; resources: Map<string, string> }) {
  const [typed, setTyped] = useState(initial);
  const [resource, setResource] = useState([...resources.keys()][0] ?? "");
  const member = memberOf(useSettled(typed, 300).trim());
  return (
    <>
      <div class="pair">
        <TextField label="Member" hint="ana@example.com" value={typed} onChange={setTyped} />
        <Menu
          label="In"
          value={resource}
          options={[...resources.keys()]}
          describe={(name) => resources.get(name) ?? name}
          onChange={setResource}
        />
      </div>
      {member.includes("@") && <Abilities member={member} resource={resource} />}
      <p class="muted">
        To see the whole console as they do, sign in with the token from{" "}
        <code>tarn token --as {member || "MEMBER"}</code>.
      </p>
    </>
  );
}

export function viewAs(project: string, member: string, catalog?: Catalog) {
  const resources = new Map([[`projects/${project}`, "The whole project"]]);
  for (const { id } of catalog?.datasets ?? [])
    resources.set(`projects/${project}/datasets/${id}`, `Dataset ${id}`);
  for (const { name } of catalog?.buckets ?? []) resources.set(`buckets/${name}`, `Bucket ${name}`);
  openDialog("View as a member", <ViewAs initial={member} resources={resources} />, true);
}
