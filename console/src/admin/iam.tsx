// Who holds which roles on the project, and what that lets a member do.
import { Plus, X } from "lucide-preact";
import { list, post, url } from "../api/http";
import { useLoad } from "../store";
import { Form, type FormValues, Input, confirmThen, openDialog } from "../ui/dialog";
import { Await, Badge, Body, Button, Empty, List, Page } from "../ui/parts";

interface Binding {
  role: string;
  members: string[];
}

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

const getPolicy = (project: string) =>
  post<{ bindings?: Binding[] }>(url`/v1/projects/${project}:getIamPolicy`);

/** The policy goes back with its etag, so a change made meanwhile is not overwritten. */
async function setRole(project: string, member: string, role: string, held: boolean) {
  const policy = await getPolicy(project);
  const { bindings = [] } = policy;
  const others =
    bindings
      .find((binding) => binding.role === role)
      ?.members.filter((other) => other !== member) ?? [];
  const members = held ? [...others, member] : others;
  const changed = [
    ...bindings.filter((binding) => binding.role !== role),
    ...(members.length > 0 ? [{ role, members }] : []),
  ];
  await post(url`/v1/projects/${project}:setIamPolicy`, {
    policy: { ...policy, bindings: changed },
  });
}

async function grant(project: string) {
  const roles = await list<{ name: string }>("/v1/roles", "roles");
  const submit = (value: FormValues) => setRole(project, value("Member"), value("Role"), true);
  openDialog(
    "Grant a role",
    <Form action="Grant" onSubmit={submit}>
      <Input label="Member" hint="user:ana@example.com" />
      <Input label="Role" choices={roles.map(({ name }) => name).sort()} />
    </Form>,
  );
}

function Abilities({ project, member }: { project: string; member: string }) {
  const request = { member, resource: `projects/${project}`, permissions: Object.keys(ABILITIES) };
  const loading = useLoad(
    () => post<{ permissions: Explanation[] }>("/tarn/v1/access:explain", request),
    [request],
  );
  return (
    <>
      <Await on={loading}>
        {({ permissions }) => (
          <List
            items={permissions}
            columns={{
              "Across the project": ({ permission }) => ABILITIES[permission],
              Allowed: ({ grant: given }) => (
                <Badge tone={given ? "good" : "plain"}>{given ? "Yes" : "No"}</Badge>
              ),
              Through: ({ grant: given }) => given && `${given.role} on ${given.resource}`,
            }}
          />
        )}
      </Await>
      <p class="muted">
        To see the whole console as they do, sign in with the token from{" "}
        <code>tarn token --as {member}</code>.
      </p>
    </>
  );
}

export function IamPage({ project }: { project: string }) {
  const loading = useLoad(async () => {
    const { bindings = [] } = await getPolicy(project);
    const grants = bindings.flatMap(({ role, members }) =>
      members.map((member) => ({ role, member })),
    );
    return [...Map.groupBy(grants, ({ member }) => member)];
  }, [project]);
  const revoke = (member: string, role: string) =>
    confirmThen("Revoke role", `${member} loses ${role} on ${project}.`, () =>
      setRole(project, member, role, false),
    );
  return (
    <Page
      title="IAM"
      actions={
        <Button kind="primary" icon={Plus} label="Grant a role" onClick={() => grant(project)} />
      }
    >
      <Await on={loading}>
        {(members) => (
          <Body>
            <List
              items={members}
              columns={{
                Member: ([member]) => member,
                Roles: ([member, grants]) =>
                  grants.map(({ role }) => (
                    <Badge key={role}>
                      {role}
                      <Button
                        kind="icon"
                        icon={X}
                        label={`Revoke ${role} from ${member}`}
                        onClick={() => revoke(member, role)}
                      />
                    </Badge>
                  )),
                Actions: ([member]) => (
                  <Button
                    label="View access"
                    onClick={() =>
                      openDialog(
                        `What ${member} can do`,
                        <Abilities project={project} member={member} />,
                        true,
                      )
                    }
                  />
                ),
              }}
              empty={
                <Empty title="No roles on this project">
                  <p>
                    The server's owner may do everything. Others need a role here, on a folder or on
                    a dataset.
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
