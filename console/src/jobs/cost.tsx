// What the project's jobs cost, added up by the server from INFORMATION_SCHEMA.
import { OWN_LABEL, listJobs, quoted, runOwnQuery } from "../api/bigquery";
import type { Catalog } from "../api/catalog";
import { allRows } from "../api/rows";
import { bytes, cost, count, duration } from "../format";
import { useLoad } from "../store";
import { Chart } from "../ui/chart";
import { Await, Body, Empty, Facts, List } from "../ui/parts";

interface Usage {
  facet: string;
  key: string;
  jobs: number;
  billed: number;
  slotMs: number;
}

/** A job counts in full under each of its keys. A script's statements count, so it does not. */
const usageSql = (view: string, location: string) => `
SELECT facet, key, COUNT(*), SUM(total_bytes_billed), SUM(total_slot_ms)
FROM ${quoted(`region-${location}`)}.INFORMATION_SCHEMA.${view},
  UNNEST(ARRAY_CONCAT(
    [STRUCT('Day' AS facet, STRING(DATE(creation_time)) AS key),
      ('Member', user_email), ('Reservation', IFNULL(reservation_id, 'On demand'))],
    ARRAY(SELECT AS STRUCT 'Table read', CONCAT(dataset_id, '.', table_id) FROM UNNEST(referenced_tables))))
WHERE statement_type IS DISTINCT FROM 'SCRIPT'
  AND NOT EXISTS (SELECT 1 FROM UNNEST(labels) AS label WHERE label.key = '${OWN_LABEL}')
GROUP BY facet, key`;

const total = (parts: Usage[], amount: "jobs" | "billed" | "slotMs") =>
  parts.reduce((sum, part) => sum + part[amount], 0);

/** Each location has a view of its own. A member who may not see all jobs is shown their own. */
async function loadUsage(project: string, catalog: Catalog) {
  const everyones = await listJobs(project, { allUsers: "true", projection: "minimal" }).catch(
    () => undefined,
  );
  const locations = new Set([
    "US",
    ...catalog.datasets.map(({ location }) => location),
    ...(everyones ?? []).flatMap(({ jobReference }) => jobReference.location ?? []),
  ]);
  const view = everyones ? "JOBS" : "JOBS_BY_USER";
  const read = async (location: string) =>
    allRows(await runOwnQuery(project, usageSql(view, location.toLowerCase())));
  const usage = (await Promise.all([...locations].map(read)))
    .flat()
    .map(([facet, key, jobs, billed, slotMs]) => ({
      facet: String(facet),
      key: String(key),
      jobs: Number(jobs),
      billed: Number(billed),
      slotMs: Number(slotMs),
    }));
  return { usage, whose: everyones ? "All of the project's jobs" : "Your own jobs" };
}

function Breakdown({ facet, usage }: { facet: string; usage: Usage[] }) {
  const groups = Map.groupBy(
    usage.filter((part) => part.facet === facet),
    ({ key }) => key,
  );
  return (
    <List
      items={[...groups]
        .sort(([, a], [, b]) => total(b, "billed") - total(a, "billed"))
        .slice(0, 20)}
      columns={{
        [facet]: ([key]) => key,
        Jobs: ([, parts]) => count(total(parts, "jobs")),
        "Slot time": ([, parts]) => duration(total(parts, "slotMs")),
        Billed: ([, parts]) => bytes(total(parts, "billed")),
        Price: ([, parts]) => cost(total(parts, "billed")),
      }}
      numbers={["Jobs", "Slot time", "Billed", "Price"]}
    />
  );
}

function Report({ usage, whose }: { usage: Usage[]; whose: string }) {
  const DAY = 86_400_000;
  const days = usage.filter(({ facet }) => facet === "Day");
  const last = Math.max(Date.now(), ...days.map(({ key }) => Date.parse(key)));
  const points = Array.from({ length: 30 }, (_, index) => {
    const label = new Date(last - (29 - index) * DAY).toISOString().slice(0, 10);
    return {
      label,
      value: total(
        days.filter(({ key }) => key === label),
        "billed",
      ),
    };
  });
  return (
    <Body>
      <Facts
        tiles
        of={{
          Jobs: count(total(days, "jobs")),
          "Bytes billed": bytes(total(days, "billed")),
          "On-demand price": cost(total(days, "billed")),
          "Slot time": duration(total(days, "slotMs")),
        }}
      />
      <p class="muted">{whose}, at BigQuery's $6.25 a TiB. Tarn charges nothing.</p>
      <h2>Bytes billed each day (UTC)</h2>
      <Chart title="Bytes billed each day" points={points} sizes />
      {["Member", "Table read", "Reservation"].map((facet) => (
        <Breakdown key={facet} facet={facet} usage={usage} />
      ))}
    </Body>
  );
}

export function Cost({ project, catalog }: { project: string; catalog: Catalog }) {
  const loading = useLoad(() => loadUsage(project, catalog), [project]);
  return (
    <Await on={loading}>
      {(report) =>
        report.usage.length > 0 ? (
          <Report {...report} />
        ) : (
          <Empty title="No costs yet">
            <p>Once queries have run, this shows what they would have cost on BigQuery.</p>
          </Empty>
        )
      }
    </Await>
  );
}
