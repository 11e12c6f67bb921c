import assert from "node:assert/strict";
import { scenario, server } from "./browser.ts";

scenario("a dropped file becomes a table", async (visit) => {
  await visit.open();
  await visit.click("Create a dataset");
  await visit.fill("Name", "raw");
  await visit.submit();
  await visit.see("Data location");

  await visit.follow("Storage");
  await visit.click("New bucket");
  await visit.fill("Name", `${visit.project}-inbox`);
  await visit.submit();
  await visit.drop("peaks.csv", "name,height\nOld Crag,812.5\nGrey Dodd,640\n");
  await visit.click("Create table");
  await visit.see("FLOAT");
  await visit.expectAccessible();
  await visit.submit();
  await visit.click("Preview");
  await visit.see("Grey Dodd");
  assert.deepEqual(await visit.sql("SELECT SUM(height) FROM raw.peaks"), [["1452.5"]]);
});

scenario("a table is restored after a bad UPDATE", async (visit) => {
  await visit.sql("CREATE SCHEMA d");
  await visit.sql("CREATE TABLE d.stock AS SELECT 'rope' AS item, 14 AS units");
  await visit.sql("UPDATE d.stock SET units = 0 WHERE TRUE");
  await visit.open("table", "d", "stock", "history");
  await visit.see("UPDATE d.stock SET units = 0");
  await visit.page.getByRole("button", { name: "View rows" }).nth(1).click();
  await visit.page.getByRole("cell", { name: "14", exact: true }).waitFor();
  await visit.click("Close");
  await visit.click("Restore");
  await visit.submit();
  await visit.see("COPY into d.stock");
  assert.deepEqual(await visit.sql("SELECT units FROM d.stock"), [["14"]]);
});

scenario("markup in descriptions, cells and file names stays text", async (visit) => {
  const markup = "<b id=marked>bold";
  const bucket = `${visit.project}-files`;
  await visit.sql(
    `CREATE SCHEMA d; CREATE TABLE d.t OPTIONS (description = '${markup}') AS SELECT '${markup}' AS s`,
  );
  await visit.store(bucket, markup, "x");
  await visit.call(`/tarn/v1/projects/${visit.project}/pipelines?pipelineId=p`, {
    nodes: [{ name: markup, source: {} }],
  });
  for (const page of [
    ["table", "d", "t", "details"],
    ["table", "d", "t", "preview"],
    ["bucket", bucket],
    ["jobs"],
    ["pipeline", "p"],
  ]) {
    await visit.open(...page);
    await visit.page.reload();
    await visit.see(markup);
    assert.equal(await visit.page.locator("#marked").count(), 0);
  }
});

scenario("a stored page cannot run its script in the console's origin", async (visit) => {
  const bucket = `${visit.project}-site`;
  await visit.store(bucket, "page.html", "");
  const address = `${server}/${bucket}/page.html`;
  const body = "<p>stored</p><script>document.title = 'ran'</script>";
  await fetch(address, { method: "PUT", headers: { "Content-Type": "text/html" }, body });
  await visit.page.goto(address);
  await visit.see("stored");
  assert.deepEqual(await visit.page.evaluate(() => [document.title, origin]), ["", "null"]);
});

scenario("a role is granted, explained and revoked", async (visit) => {
  await visit.sql("CREATE SCHEMA d");
  await visit.open("iam");
  await visit.click("Grant a role");
  await visit.fill("Member", "user:ana@example.com");
  await visit.page.getByRole("combobox", { name: "Role" }).selectOption("roles/bigquery.jobUser");
  await visit.submit();
  await visit.click("View as this member");
  await visit.row(/Run queries Yes roles.bigquery.jobUser/);
  await visit.row("Read tables No");
  await visit.sql("GRANT `roles/bigquery.dataViewer` ON SCHEMA d TO 'user:ana@example.com'");
  await visit.choose("In", "Dataset d");
  await visit.row(/Read tables Yes .* on .*datasets.d$/);
  await visit.click("Close");
  await visit.click("Revoke roles/bigquery.jobUser from user:ana@example.com");
  await visit.submit();
  await visit.see("No roles on this project");
});
