import { scenario } from "./browser.ts";

scenario(
  "files that were loaded as a raw layer are inspected, queried and priced",
  async (visit) => {
    const [bucket, location] = [`${visit.project}-lake`, "us-central1"];
    for (const layer of ["raw", "clean"])
      await visit.sql(`CREATE SCHEMA ferry_${layer} OPTIONS (location = '${location}')`);
    async function load(tableId: string, content: string, settings: object) {
      await visit.store(bucket, `${tableId}/1.csv`, content, location);
      const destinationTable = { projectId: visit.project, datasetId: "ferry_raw", tableId };
      await visit.job({
        load: {
          sourceUris: [`gs://${bucket}/${tableId}/*.csv`],
          skipLeadingRows: 1,
          destinationTable,
          ...settings,
        },
      });
    }
    const schema = (type: string) => ({
      schema: { fields: ["ticket", "state"].map((name) => ({ name, type })) },
    });
    await load("fares", "fare_id,label,price\n1,Adult,7.5\n2,Bicycle,2.25\n", { autodetect: true });
    await load("tickets", "ticket,state\n1,used\n1,used\n2, Used \n", schema("STRING"));
    await load("broken", "ticket,state\n1,2\n3,lost\n", schema("INTEGER"));

    await visit.open();
    await visit.fill("Search the explorer", "ferry_r");
    await visit.follow("ferry_raw");
    await visit.see(location);
    await visit.follow("fares");
    for (const field of ["fare_id INTEGER", "label STRING", "price FLOAT"]) await visit.row(field);
    await visit.follow("tickets");
    await visit.click("Details");
    await visit.see(/Number of rows\s*3/);
    await visit.see("Total logical bytes");
    await visit.click("Preview");
    await visit.row("3 2 Used");
    await visit.click("Lineage");
    await visit.page.locator(".graph").getByText(bucket).waitFor();

    await visit.follow("Jobs");
    await visit.row(/Succeeded Load .*ferry_raw.tickets/);
    await visit.follow(/ferry_raw.broken/);
    await visit.see("Line 3: Column 2 (state)");

    await visit.follow("Editor");
    await visit.run(
      "select count(*) as lines, count(distinct ticket) as tickets from ferry_raw.tickets;",
    );
    await visit.row("1 3 2");
    await visit.follow("Jobs");
    await visit.follow(/select count/);
    await visit.see(/Bytes processed\s*9 B/);
    await visit.see(/Bytes billed\s*10 MB/);
  },
);
