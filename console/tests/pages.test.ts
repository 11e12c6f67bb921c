// Every page in both themes: with content, empty, loading and failed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { strToU8, zipSync } from "fflate";
import { type Visit, scenario } from "./browser.ts";

const SECTIONS = [
  "",
  "query",
  "pipelines",
  "jobs",
  "jobs/cost",
  "buckets",
  "schedules",
  "functions",
  "engines/dataproc",
  "engines/dataflow",
  "engines/composer",
  "iam",
  "logs",
];

/** An address, and the button there that opens a dialog. */
const DIALOGS = [
  ["query", "Schedule"],
  ["query", "Save"],
  ["iam", "View as this member"],
  ["iam", "Grant a role"],
  ["bucket/PROJECT-inbox", "Create table"],
  ["table/fells/huts/history", "View rows"],
  ["table/fells/huts/history", "Restore"],
  ["", "New dataset"],
  ["", "owner@tarn.localhost"],
] as const;

const PIPELINE = [
  { name: "bookings", source: { table: "fells.bookings" } },
  { name: "huts", source: { table: "fells.huts" } },
  {
    name: "confirmed",
    inputs: ["bookings"],
    transform: {
      steps: [
        { op: "filter", expression: "status = 'confirmed'" },
        { op: "set", column: "beds", expression: "nights * guests" },
      ],
    },
  },
  {
    name: "with huts",
    inputs: ["confirmed", "huts"],
    join: { on: [{ left: "hut_id", right: "hut_id" }] },
  },
  {
    name: "by region",
    inputs: ["with huts"],
    aggregate: {
      groupBy: ["region"],
      measures: [{ name: "beds", function: "sum", column: "beds" }],
    },
  },
  { name: "report", inputs: ["by region"], sink: { table: "fells.beds" } },
];

async function deployFunction(visit: Visit) {
  const functions = `/v2/projects/${visit.project}/locations/us-central1/functions`;
  const { uploadUrl, storageSource } = await visit.call(`${functions}:generateUploadUrl`, {});
  const source = zipSync({ "main.py": strToU8("def main(request):\n    return 'Hello'\n") });
  await fetch(uploadUrl, { method: "PUT", body: source.slice() });
  await visit.call(`${functions}?functionId=greet`, {
    buildConfig: { runtime: "python312", entryPoint: "main", source: { storageSource } },
  });
}

/** Fills the project, and returns the addresses of its things. */
async function furnish(visit: Visit) {
  const { project } = visit;
  const run = (query: string) => visit.job({ query: { query, useLegacySql: false } });
  await run(
    readFileSync(new URL("../src/studio/sample.sql", import.meta.url), "utf8").replace(
      "200000",
      "2000",
    ),
  );
  await run("CREATE FUNCTION fells.beds_of(nights INT64, guests INT64) AS (nights * guests)");
  await run("UPDATE fells.huts SET altitude = 0 WHERE TRUE");
  const failed = await run("SELECT pric FROM fells.bookings");
  const { jobId } = await run(
    "SELECT region, SUM(price) AS revenue FROM fells.bookings JOIN fells.huts USING (hut_id) WHERE EXTRACT(DAY FROM arrival) = 1 GROUP BY 1",
  );
  await visit.store(`${project}-inbox`, "guests.csv", "name,age\nAna,31\n");
  await visit.call(`/tarn/v1/projects/${project}/pipelines?pipelineId=beds`, { nodes: PIPELINE });
  await visit.call(`/tarn/v1/projects/${project}/pipelines/beds:run`, {});
  await visit.call(`/v1/projects/${project}:setIamPolicy`, {
    policy: { bindings: [{ role: "roles/viewer", members: ["user:ana@example.com"] }] },
  });
  const schedule = await visit.call(`/v1/projects/${project}/locations/us/transferConfigs`, {
    displayName: "Nightly count",
    dataSourceId: "scheduled_query",
    params: { query: "SELECT COUNT(*) FROM fells.bookings" },
  });
  await deployFunction(visit);
  return [
    "dataset/fells",
    "routine/fells/beds_of",
    ...["schema", "details", "preview", "partitions"].map((tab) => `table/fells/bookings/${tab}`),
    "table/fells/huts/history",
    "table/fells/beds/lineage",
    ...["Results", "Chart", "Execution", "Job information"].map((tab) => `job/US/${jobId}/${tab}`),
    `job/US/${failed.jobId}`,
    `bucket/${project}-inbox`,
    "pipeline/beds",
    `schedule/us/${schedule.name.split("/").at(-1)}`,
    "function/us-central1/greet",
    "deploy",
    "deploy/us-central1/greet",
  ];
}

async function tour(visit: Visit, state: string, addresses: string[]) {
  for (const address of addresses) {
    await visit.open(...address.split("/"));
    await visit.page.locator("main h1").waitFor({ state: "attached" });
    await visit.examine(state);
    if (!address.startsWith("job/"))
      assert.deepEqual(await visit.page.getByRole("alert").allTextContents(), [], address);
  }
}

scenario("every section of an empty project is accessible", (visit) =>
  tour(visit, "empty", SECTIONS),
);

scenario("every page is accessible, and says when it is loading or has failed", async (visit) => {
  const addresses = [...SECTIONS, ...(await furnish(visit))];
  await tour(visit, "full", addresses);
  await visit.open("pipeline", "beds");
  for (const { name } of PIPELINE.slice(1)) {
    await visit.page.locator(`[data-id="${name}"]`).click();
    await visit.click("Preview 100 rows");
    await visit.page.getByRole("cell").first().waitFor();
    await visit.examine("node");
  }
  for (const [address, button] of DIALOGS) {
    await visit.open(...address.replace("PROJECT", visit.project).split("/"));
    await visit.click(button);
    await visit.page.getByRole("dialog").waitFor();
    await visit.examine("dialog");
    await visit.page.keyboard.press("Escape");
  }

  const data = /\/v\d\w*\/(?!caller|projects$)/;
  for (const [state, sign] of [
    ["loading", ".waiting"],
    ["failed", ".failure"],
  ] as const) {
    await visit.page.route(data, (route) =>
      state === "failed" ? route.fulfill({ status: 500 }) : undefined,
    );
    await visit.page.reload();
    for (const address of addresses.filter((other) => other !== "query")) {
      await visit.open(...address.split("/"));
      await visit.page.locator(`main ${sign}`).first().waitFor();
      await visit.look(state);
    }
  }
  await visit.examine("failed");
});
