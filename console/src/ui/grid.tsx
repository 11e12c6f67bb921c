// Any number of rows, fetched a page at a time as they come into view.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Field } from "../api/bigquery";
import { type Row, type RowSource, type Value, isNumeric, readRows, textOf } from "../api/rows";
import { count } from "../format";
import { openDialog } from "./dialog";
import { Empty, Failure } from "./parts";
import { useVirtualRows } from "./virtual";

const ROW_HEIGHT = 28;
const HEADER_HEIGHT = 44;
const PAGE_ROWS = 200;
const PAGES_KEPT = 50;
const LONGEST_CELL = 48;

/** The pages that hold `indexes`. Pages that only flash past are never asked for. */
function usePages(source: RowSource, indexes: number[]) {
  const pages = useMemo(() => new Map<number, Row[]>(), [source]);
  const [state, setState] = useState<{ error?: Error }>({});
  const wanted = [...new Set(indexes.map((index) => Math.floor(index / PAGE_ROWS)))];
  async function load(page: number) {
    pages.set(page, await readRows(source, page * PAGE_ROWS, PAGE_ROWS));
    const oldest = [...pages.keys()].find((key) => key !== 0 && !wanted.includes(key));
    if (oldest && pages.size > PAGES_KEPT) pages.delete(oldest);
  }
  useEffect(() => {
    const fetchMissing = () =>
      Promise.all(wanted.filter((page) => !pages.has(page)).map(load)).then(
        () => setState({}),
        (error: Error) => setState({ error }),
      );
    const timer = setTimeout(fetchMissing, pages.size === 0 ? 0 : 30);
    return () => clearTimeout(timer);
  }, [pages, wanted.join()]);
  return { pages, error: state.error };
}

const typeName = (field: Field) => (field.mode === "REPEATED" ? `${field.type}[]` : field.type);

function columnWidth(field: Field, column: number, sample: Row[]) {
  const lengths = sample.map((row) => textOf(row[column] ?? null, field).length);
  const longest = Math.max(field.name.length, typeName(field).length, ...lengths);
  return `calc(${Math.min(longest, LONGEST_CELL) + 3}ch + 24px)`;
}

function Cell({ value, field }: { value: Value; field: Field }) {
  if (value === null) return <i>null</i>;
  const text = textOf(value, field);
  if (typeof value === "string" && text.length <= LONGEST_CELL) return <>{text}</>;
  const whole = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return (
    <button
      type="button"
      onClick={() => openDialog(field.name, <pre tabIndex={0}>{whole}</pre>, true)}
    >
      {text.slice(0, 2 * LONGEST_CELL)}
    </button>
  );
}

export function Grid({ source }: { source: RowSource }) {
  const { fields, total } = source;
  const { scroller, height, top, indexes } = useVirtualRows(total, ROW_HEIGHT, HEADER_HEIGHT);
  const { pages, error } = usePages(source, indexes);
  const sample = pages.get(0);
  const layout = useMemo(() => {
    const widths = fields.map((field, column) => columnWidth(field, column, sample ?? []));
    return { gridTemplateColumns: `calc(${count(total).length}ch + 26px) ${widths.join(" ")} 1fr` };
  }, [source, sample]);
  const align = (field: Field) => (isNumeric(field) ? "number" : "");
  return (
    <div class="grid" tabIndex={0} {...scroller}>
      <div role="table" aria-label="Rows" aria-rowcount={total + 1}>
        <div role="row" class="head" style={layout}>
          <div role="columnheader" class="number">
            #
          </div>
          {fields.map((field) => (
            <div role="columnheader" key={field.name} class={align(field)}>
              {field.name}
              <small>{typeName(field)}</small>
            </div>
          ))}
        </div>
        <div class="rows" style={{ height: `${error ? 0 : height}px` }}>
          <div style={{ transform: `translateY(${top}px)` }}>
            {indexes.map((index) => {
              const row = pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS];
              return (
                <div role="row" key={index} aria-rowindex={index + 2} style={layout}>
                  <div role="rowheader" class="number">
                    {count(index + 1)}
                  </div>
                  {fields.map((field, column) => (
                    <div role="cell" key={column} class={align(field)}>
                      {row && <Cell value={row[column] ?? null} field={field} />}
                    </div>
                  ))}
                </div>
              );
            })}
          </div>
        </div>
      </div>
      {error && <Failure message={error.message} />}
      {total === 0 && <Empty title="No rows" />}
    </div>
  );
}
