import assert from "node:assert/strict";
import { type Visit, scenario } from "./browser.ts";

const TABLES = `CREATE SCHEMA d;
CREATE TABLE d.walks AS SELECT * FROM UNNEST([STRUCT(7 AS route, 10 AS km), (7, 5), (8, 4), (8, -1)]);
CREATE TABLE d.routes AS SELECT 7 AS route, 'Ridge' AS title UNION ALL SELECT 8, 'Shore'`;

async function add(visit: Visit, kind: string, name: string) {
  await visit.click(kind);
  await visit.page.getByRole("heading", { name: kind, exact: true }).waitFor();
  await visit.fill("Name", name);
}

const box = (visit: Visit, name: string) =>
  visit.page.locator(`.react-flow__node[data-id="${name}"]`);

scenario("a pipeline is built, previewed, run and scheduled", async (visit) => {
  await visit.sql(TABLES);
  await visit.open("pipelines");
  await visit.click("New pipeline");
  await visit.fill("Name", "distances");
  await visit.submit();

  await add(visit, "Source", "walks");
  await visit.fill("Table", "d.walks");
  await add(visit, "Transform", "real walks");
  await visit.click("Add a step");
  await visit.fill("Condition", "kms > 0");
  await box(visit, "real walks").getByText("Unrecognized name: kms").waitFor();
  await visit.fill("Condition", "km > 0");
  await add(visit, "Source", "routes");
  await visit.fill("Table", "d.routes");
  await add(visit, "Join", "named");
  await visit.choose("Right column", "route");
  await visit.choose("Left column", "route");
  await visit.click("Preview 100 rows");
  await visit.row("8 4 Shore");
  await add(visit, "Aggregate", "totals");
  await visit.page.getByRole("checkbox", { name: "title" }).check();
  await visit.click("Add a measure");
  await visit.choose("Of", "km");
  await add(visit, "Sink", "out");
  await visit.fill("Table", "d.totals");
  await visit.click("Run");
  await visit.row(/^Succeeded/);
  assert.deepEqual(await visit.sql("SELECT * FROM d.totals ORDER BY title"), [
    ["Ridge", "2", "15"],
    ["Shore", "1", "4"],
  ]);

  await visit.click("Schedule");
  await visit.submit();
  await visit.see("Succeeded");
  await visit.open("pipeline", "distances");
  await box(visit, "out").click();
  await visit.fill("Table", "d.elsewhere");
  await visit.click("Save");
  await visit.click("Runs");
  await visit.click("Use this version");
  await visit.see("runs it every 24 hours");
});

scenario("nodes are joined by dragging, and moved and deleted by keyboard", async (visit) => {
  await visit.sql(TABLES);
  const nodes = [
    { name: "walks", source: { table: "d.walks" }, position: [0, 0] },
    { name: "out", sink: { table: "d.copy" }, position: [300, 0] },
    { name: "spare", source: {}, position: [0, 120] },
  ];
  const path = `/tarn/v1/projects/${visit.project}/pipelines`;
  await visit.call(`${path}?pipelineId=p`, { nodes });
  await visit.open("pipeline", "p");
  await visit.see("Connect one input");
  await box(visit, "walks")
    .locator(".source")
    .dragTo(box(visit, "out").locator(".target"), { steps: 4 });
  await box(visit, "out").getByText("d.copy").waitFor();

  await box(visit, "spare").press("Enter");
  await visit.see("Read from");
  await box(visit, "spare").press("Delete");
  await box(visit, "spare").waitFor({ state: "detached" });
  await box(visit, "out").press("Enter");
  await visit.see("Each run");
  await box(visit, "out").press("ArrowDown");
  await visit.page.reload();
  await visit.click("Run");
  await visit.row(/^Succeeded/);
  const stored = await (
    await visit.page.request.get(new URL(`${path}/p`, visit.page.url()).href)
  ).json();
  assert.deepEqual(stored.nodes, [
    nodes[0],
    { ...nodes[1], inputs: ["walks"], position: [300, 5] },
  ]);
});
