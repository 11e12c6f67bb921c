// Prints how quickly the console starts and takes keys in a project of 5,000 tables.
import { scenario } from "./browser.ts";

scenario("5,000 tables", async (visit) => {
  const { page } = visit;
  await visit.sql("CREATE SCHEMA d");
  for (let table = 0; table < 5000; table += 1) {
    await visit.call(`/bigquery/v2/projects/${visit.project}/datasets/d/tables`, {
      tableReference: { tableId: `table_${table}` },
      schema: { fields: [{ name: "n", type: "INTEGER" }] },
    });
  }
  await visit.open("query");
  await page.getByRole("link", { name: "table_0", exact: true }).waitFor();
  const start = await page.evaluate(() => ({
    "first paint": performance.getEntriesByName("first-contentful-paint")[0]?.startTime,
    "all tables listed": performance.now(),
  }));
  await page.evaluate(`window.slowest = 0; new PerformanceObserver((events) => {
    for (const { duration } of events.getEntries()) slowest = Math.max(slowest, duration);
  }).observe({ type: "event", durationThreshold: 16 })`);
  await page.keyboard.type("SELECT n FROM d.table_4999", { delay: 120 });
  await page.getByLabel("Search the explorer").pressSequentially("table_4999", { delay: 120 });
  await page.getByRole("link", { name: "table_4999" }).waitFor();
  console.log("In milliseconds:", {
    ...start,
    "slowest key to paint": await page.evaluate("slowest"),
  });
});
