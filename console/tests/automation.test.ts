import assert from "node:assert/strict";
import { scenario } from "./browser.ts";

scenario("a query is scheduled and run, and its table shows lineage", async (visit) => {
  await visit.sql("CREATE SCHEMA d; CREATE TABLE d.source AS SELECT 7 AS n");
  await visit.open("query");
  await visit.fill("Query", "CREATE OR REPLACE TABLE d.daily AS SELECT n FROM d.source");
  await visit.click("Schedule");
  await visit.fill("Name", "Daily copy");
  await visit.submit();
  await visit.click("Run now");
  await visit.see("Succeeded");
  await visit.expectAccessible();
  assert.deepEqual(await visit.sql("SELECT n FROM d.daily"), [["7"]]);
  await visit.click("Pause");
  await visit.follow("Schedules");
  await visit.see("Paused");

  await visit.open("table", "d", "daily", "lineage");
  await visit.page.locator(".graph").getByRole("link", { name: "source" }).waitFor();
});

scenario("a dropped file fires a function that was written in the console", async (visit) => {
  const bucket = `${visit.project}-inbox`;
  await visit.call(`/storage/v1/b?project=${visit.project}`, {
    name: bucket,
    location: "us-central1",
  });
  await visit.open("functions");
  await visit.page.getByRole("link", { name: bucket }).waitFor();
  await visit.click("New function");
  await visit.fill("Name", "greet");
  await visit.submit();
  await visit.follow(bucket);
  await visit.drop("notes.txt", "hello");
  await visit.follow("Functions");
  await visit.follow("greet");
  await visit.see(`notes.txt arrived in ${bucket}`);
  await visit.expectAccessible();
});

scenario("the audit log shows who made a dataset", async (visit) => {
  await visit.sql("CREATE SCHEMA audited");
  await visit.open("logs");
  await visit.click("Audit log");
  await visit.page
    .getByRole("button", { name: /owner@tarn.localhost.*datasets.audited/ })
    .first()
    .click();
  await visit.see('"protoPayload"');
});
