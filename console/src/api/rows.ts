// Rows of a table or of a query's result: reading them by position, and saving them as a file.
import { type Field, type Job, type Table, jobPath, tablePath } from "./bigquery";
import { get, saveFile } from "./http";

/** Scalars stay the API's text, so that no digit is lost. */
export type Value = string | null | Value[] | { [field: string]: Value };
export type Row = Value[];

export interface RowSource {
  fields: Field[];
  total: number;
  /** May give fewer rows than asked for. */
  read(start: number, count: number): Promise<Row[]>;
}

type WireValue = string | null | { v: WireValue }[] | WireRow;
interface WireRow {
  f: { v: WireValue }[];
}
interface WirePage {
  rows?: WireRow[];
  totalRows?: string;
  schema?: Table["schema"];
}

const decodeRow = (row: WireRow, fields: Field[]) =>
  fields.map((field, index) => decode(row.f[index]?.v ?? null, field));

function decode(value: WireValue, field: Field): Value {
  if (value === null || typeof value === "string") return value;
  if (Array.isArray(value)) return value.map((element) => decode(element.v, field));
  const fields = field.fields ?? [];
  const values = decodeRow(value, fields);
  return Object.fromEntries(fields.map(({ name }, index) => [name, values[index] ?? null]));
}

async function openRows(path: string, schema?: Table["schema"]): Promise<RowSource> {
  const page = (start: number, count: number) =>
    get<WirePage>(
      `${path}&formatOptions.timestampOutputFormat=ISO8601_STRING&startIndex=${start}&maxResults=${count}`,
    );
  const head = await page(0, 0);
  const fields = (schema ?? head.schema)?.fields ?? [];
  return {
    fields,
    total: Number(head.totalRows ?? 0),
    read: async (start, count) =>
      ((await page(start, count)).rows ?? []).map((row) => decodeRow(row, fields)),
  };
}

export const resultRows = (job: Job) => openRows(jobPath(job.jobReference, "queries"));
export const tableRows = (table: Table) =>
  openRows(`${tablePath(table.tableReference)}/data?alt=json`, table.schema);

/** Rows [start, start + count), however many requests that takes. */
export async function readRows(source: RowSource, start: number, count: number) {
  const end = Math.min(start + count, source.total);
  let rows: Row[] = [];
  while (start + rows.length < end) {
    const more = await source.read(start + rows.length, end - start - rows.length);
    if (more.length === 0) break;
    rows = rows.concat(more);
  }
  return rows;
}

/** Every row of a job's result. */
export async function allRows(job: Job) {
  const source = await resultRows(job);
  return readRows(source, 0, source.total);
}

export const isNumeric = (field: Field) =>
  field.mode !== "REPEATED" && ["INTEGER", "FLOAT", "NUMERIC", "BIGNUMERIC"].includes(field.type);

/** The API writes large floats as 1.25E7. */
export function textOf(value: Value, field: Field) {
  if (typeof value !== "string") return JSON.stringify(value);
  return field.type === "FLOAT" ? String(Number(value)) : value;
}

/** Text that a spreadsheet would run as a formula gets an apostrophe. */
function csvText(text: string) {
  return `"${(/^[=+\-@\t\r]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function csvLine(row: Row, fields: Field[]) {
  const cell = (field: Field, value: Value = null) =>
    value === null ? "" : isNumeric(field) ? textOf(value, field) : csvText(textOf(value, field));
  return fields.map((field, index) => cell(field, row[index])).join(",");
}

const jsonLine = (row: Row, fields: Field[]) =>
  JSON.stringify(Object.fromEntries(fields.map(({ name }, index) => [name, row[index]])));

export async function download(source: RowSource, format: "csv" | "json") {
  const BATCH = 50_000;
  const { fields } = source;
  const line = format === "csv" ? csvLine : jsonLine;
  const parts: BlobPart[] =
    format === "csv" ? [`${fields.map(({ name }) => csvText(name)).join(",")}\n`] : [];
  for (let start = 0; start < source.total; start += BATCH) {
    const rows = await readRows(source, start, BATCH);
    parts.push(new Blob(rows.map((row) => `${line(row, fields)}\n`)));
  }
  saveFile(`results.${format}`, parts);
}
