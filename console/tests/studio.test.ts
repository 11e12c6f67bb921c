import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { scenario } from "./browser.ts";

scenario("the sample warehouse can be explored and queried", async (visit) => {
  await visit.open();
  await visit.click("Load the sample warehouse");
  await visit.see(/This query will process [\d.]+ MB/);
  await visit.click("Run");
  await visit.see("Heron Ledge");
  await visit.expectAccessible();
  await visit.click("Chart");
  await visit.page.getByRole("img", { name: "revenue by name" }).waitFor();
  await visit.click("Execution");
  await visit.see("Read 3 of the 12 partitions");

  await visit.fill("Search the explorer", "book");
  await visit.follow("bookings");
  await visit.see("partition key");
  await visit.click("Details");
  await visit.see("200,000");
  await visit.click("Partitions");
  await visit.see("12 partitions by arrival");
  await visit.page.emulateMedia({ colorScheme: "dark" });
  await visit.expectAccessible();

  await visit.follow("Jobs");
  await visit.follow(/SELECT name, region/);
  await visit.see("Bytes billed");
  await visit.expectAccessible();
});

scenario("the editor completes names and underlines a mistake", async (visit) => {
  await visit.sql("CREATE SCHEMA d; CREATE TABLE d.walks (distance INT64)");
  await visit.open("query");
  await visit.page.getByRole("link", { name: "walks" }).waitFor();
  await visit.page.keyboard.type("SELECT distanse FROM d.");
  await visit.page.getByRole("option", { name: /walks/ }).click();
  await visit.see("Unrecognized name: distanse");
  assert.equal(await visit.page.locator(".cm-lintRange-error").textContent(), "distanse");
});

scenario("the grid reaches the last of a million rows", async (visit) => {
  await visit.open("query");
  await visit.run(
    "SELECT n * 3 AS tripled FROM UNNEST(GENERATE_ARRAY(1, 1000000)) AS n ORDER BY n",
  );
  await visit.see("1,000,000 rows");
  await visit.page.locator(".grid").evaluate((grid) => (grid.scrollTop = grid.scrollHeight));
  await visit.see("3000000");
  assert.ok((await visit.page.getByRole("row").count()) < 50);
});

scenario("a CSV file keeps formulas as text and numbers as numbers", async (visit) => {
  await visit.open("query");
  await visit.run(`SELECT '=1+1' AS sum, -2 AS n, 'say "hi"' AS said, NULL AS none`);
  const download = visit.page.waitForEvent("download");
  await visit.click("CSV");
  const csv = await text(await (await download).createReadStream());
  assert.equal(csv, `"sum","n","said","none"\n"'=1+1",-2,"say ""hi""",\n`);
});

scenario("a saved query outlives its tab", async (visit) => {
  await visit.open("query");
  await visit.fill("Query", "SELECT 'kept'");
  await visit.click("Save");
  await visit.fill("Name", "Keeper");
  await visit.submit();
  await visit.click("Close Keeper");
  await visit.see("This project is empty");
  await visit.page.reload();
  await visit.follow("Keeper");
  await visit.see("'kept'");
  assert.equal(await visit.page.locator(".query-tabs a").count(), 1);
});
