// A query's first rows as a chart.
import { useState } from "preact/hooks";
import { type RowSource, isNumeric, readRows } from "../api/rows";
import { count } from "../format";
import { useLoad } from "../store";
import { Chart } from "../ui/chart";
import { Menu } from "../ui/fields";
import { Await, Empty } from "../ui/parts";

const MOST_POINTS = 1000;

export function ResultChart({ source }: { source: RowSource }) {
  const names = source.fields.map(({ name }) => name);
  const measures = source.fields.filter(isNumeric).map(({ name }) => name);
  const [x, setX] = useState(names[0] ?? "");
  const [y, setY] = useState(measures.at(-1));
  const [shape, setShape] = useState(
    /DATE|TIME/.test(source.fields[0]?.type ?? "") ? "Line" : "Bars",
  );
  const loading = useLoad(() => readRows(source, 0, MOST_POINTS), [], { once: true });
  if (!y) return <Empty title="A chart needs a column of numbers" />;
  return (
    <>
      <div class="toolbar">
        <Menu label="Show" value={y} options={measures} onChange={setY} />
        <Menu label="by" value={x} options={names} onChange={setX} />
        <Menu label="as" value={shape} options={["Bars", "Line"]} onChange={setShape} />
        {source.total > MOST_POINTS && <span class="muted">First {count(MOST_POINTS)} rows</span>}
      </div>
      <Await on={loading}>
        {(rows) => (
          <Chart
            title={`${y} by ${x}`}
            line={shape === "Line"}
            points={rows
              .map((row) => ({
                label: String(row[names.indexOf(x)]),
                value: Number(row[names.indexOf(y)] ?? NaN),
              }))
              .filter(({ value }) => Number.isFinite(value))}
          />
        )}
      </Await>
    </>
  );
}
