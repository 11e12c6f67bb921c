// In a project that has a streaming Dataflow job and a Composer environment.
import { scenario } from "./browser.ts";

scenario("a Dataflow job shows its graph, metrics and log, and is drained", async (visit) => {
  await visit.open("engines", "dataflow");
  await visit.row(/^tides Running Streaming/);
  await visit.examine("flows");
  await visit.follow("tides");
  await visit.page.locator(".graph path").waitFor({ state: "attached" });
  await visit.row("dropped 7");
  await visit.see("reading the gauge");
  await visit.examine("flows");
  await visit.click("Drain");
  await visit.submit();
  await visit.see("Drained");
});

scenario("an environment leads to Airflow's login and to its DAGs", async (visit) => {
  await visit.open("engines", "composer");
  await visit.row(/^airflow Running/);
  await visit.click("Open Airflow");
  await visit.see("Password");
  await visit.examine("flows");
  await visit.click("Close");
  await visit.follow(/dags$/);
  await visit.page.getByRole("heading", { name: /dags\/$/ }).waitFor();
});
