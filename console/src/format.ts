// Numbers and times as people read them. The APIs send 64-bit integers as strings.
type Amount = string | number | undefined;

const NONE = "–";
const DOLLARS_PER_TIB = 6.25;
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (amount: Amount) =>
  amount === undefined ? NONE : Number(amount).toLocaleString("en");

export const plural = (amount: Amount, noun: string) =>
  `${count(amount)} ${noun}${Number(amount) === 1 ? "" : "s"}`;

export function bytes(amount: Amount) {
  if (amount === undefined) return NONE;
  const units = ["B", "KB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(amount), 1)) / 10), 5);
  return `${short.format(Number(amount) / 1024 ** power)} ${units[power]}`;
}

export function duration(ms: Amount) {
  if (ms === undefined) return NONE;
  const n = Number(ms);
  if (n < 1000) return `${n} ms`;
  return n < 120_000 ? `${short.format(n / 1000)} s` : `${short.format(n / 60_000)} min`;
}

/** What BigQuery's on-demand price would make of these billed bytes. */
export const cost = (billed: Amount) =>
  billed === undefined ? NONE : `$${short.format((Number(billed) / 2 ** 40) * DOLLARS_PER_TIB)}`;

/** From milliseconds since the epoch, or RFC 3339. */
export const time = (when: Amount) =>
  when === undefined ? NONE : clock.format(new Date(Number(when) || when));

/** The last part of a resource's name. */
export const lastPart = (name: string) => name.slice(name.lastIndexOf("/") + 1);

/** The region or location in a resource's name. */
export const locationOf = (name: string) => name.split("/")[3] ?? "";

/** MATERIALIZED_VIEW as "Materialized view". */
export const kindName = (kind: string) =>
  kind.charAt(0).toUpperCase() + kind.slice(1).toLowerCase().replaceAll("_", " ");

export const randomId = () => Math.random().toString(36).slice(2, 12);
