// Who holds which roles on the project.
import { Eye, Plus, X } from "lucide-preact";
import type { Catalog } from "../api/catalog";
import { list, url } from "../api/http";
import { listGrants, setRole } from "../api/iam";
import { useLoad } from "../store";
import { Form, type FormValues, Input, confirmThen, openDialog } from "../ui/dialog";
import { Await, Badge, Body, Button, Empty, List, Page } from "../ui/parts";
import { viewAs } from "./view-as";

const resourceOf = (project: string) => url`/v1/projects/${project}`;

async function grant(project: string) {
  const roles = await list<{ name: string }>("/v1/roles", "roles");
  const submit = (value: FormValues) =>
    setRole(resourceOf(project), value("Member"), value("Role"), true);
  openDialog(
    "Grant a role",
    <Form action="Grant" onSubmit={submit}>
      <Input label="Member" hint="user:ana@example.com" />
      <Input
        label="Role"
        initial="roles/bigquery.jobUser"
        choices={roles.map(({ name }) => name).sort()}
      />
    </Form>,
  );
}

export function IamPage({ project, catalog }: { project: string; catalog?: Catalog }) {
  const loading = useLoad(
    async () => [...Map.groupBy(await listGrants(resourceOf(project)), ({ member }) => member)],
    [project],
  );
  const revoke = (member: string, role: string) =>
    confirmThen("Revoke role", `${member} loses ${role} on ${project}.`, () =>
      setRole(resourceOf(project), member, role, false),
    );
  return (
    <Page
      title="IAM"
      actions={
        <>
          <Button icon={Eye} label="View as…" onClick={() => viewAs(project, "", catalog)} />
          <Button kind="primary" icon={Plus} label="Grant a role" onClick={() => grant(project)} />
        </>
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
                    label="View as this member"
                    onClick={() => viewAs(project, member, catalog)}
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
