// What the editor does as you type: completion from the catalogue, and a dry run.
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { keywordCompletionSource } from "@codemirror/lang-sql";
import { type Diagnostic, linter } from "@codemirror/lint";
import type { EditorState } from "@codemirror/state";
import { type Table, queryConfiguration, quoted, startJob, tablePath } from "../api/bigquery";
import type { Catalog, DatasetContents } from "../api/catalog";
import { get } from "../api/http";
import { googleSql } from "../ui/editor";

let functions: Promise<Completion[]> | undefined;

function builtInFunctions() {
  functions ??= get<{ signatures: Record<string, string> }>("/tarn/v1/functions").then(
    ({ signatures }) => Object.entries(signatures).map(([label, detail]) => ({ label, detail })),
  );
  return functions;
}

/** The columns of the tables that `sql` names. */
async function columnsIn(sql: string, datasets: DatasetContents[]): Promise<Completion[]> {
  const named = new Set<Table>();
  for (const [, dataset, table] of sql.matchAll(/(\w+)`?\.`?([\w-]+)(?![\w.-])/g)) {
    const found = datasets
      .find(({ id }) => id === dataset)
      ?.tables.find(({ tableReference }) => tableReference.tableId === table);
    if (found) named.add(found);
  }
  const tables = await Promise.all(
    [...named].map(({ tableReference }) => get<Table>(tablePath(tableReference)).catch(() => null)),
  );
  return tables
    .flatMap((table) => table?.schema?.fields ?? [])
    .map(({ name, type }) => ({ label: name, detail: type, boost: 2 }));
}

async function complete(
  context: CompletionContext,
  datasets: DatasetContents[],
): Promise<CompletionResult | null> {
  const [, qualifier, word = ""] =
    /(?:(\w+)\.)?(\w*)$/.exec(context.matchBefore(/[\w.]*/)?.text ?? "") ?? [];
  if (!qualifier && !word && !context.explicit) return null;
  const result = (options: Completion[]) => ({
    from: context.pos - word.length,
    options,
    validFor: /^\w*$/,
  });
  const dataset = datasets.find(({ id }) => id === qualifier);
  if (dataset) {
    const entry = (label: string, kind: string) => ({
      label,
      detail: kind.toLowerCase(),
      apply: /^\w+$/.test(label) ? label : quoted(label),
      boost: 3,
    });
    return result([
      ...dataset.tables.map((table) => entry(table.tableReference.tableId, table.type)),
      ...dataset.routines.map((routine) => entry(routine.routineReference.routineId, "routine")),
    ]);
  }
  const columns = await columnsIn(context.state.doc.toString(), datasets);
  if (qualifier) return result(columns);
  const names = datasets.map(({ id }) => ({ label: id, detail: "dataset", boost: 1 }));
  return result([...columns, ...names, ...(await builtInFunctions())]);
}

export function completion(catalog: () => Catalog | undefined) {
  const names = (context: CompletionContext) => complete(context, catalog()?.datasets ?? []);
  return [names, keywordCompletionSource(googleSql, true)].map((autocomplete) =>
    googleSql.language.data.of({ autocomplete }),
  );
}

/** Underlines the word at the [line:column] of `message`, if it has one. */
function diagnose(message: string, state: EditorState): Diagnostic[] {
  const [, line, column] = [...message.matchAll(/\[(\d+):(\d+)\]/g)].at(-1) ?? [];
  if (!line || Number(line) > state.doc.lines) return [];
  const { from: start, to: end } = state.doc.line(Number(line));
  const from = Math.min(start + Number(column) - 1, end);
  return [
    { from, to: state.wordAt(from)?.to ?? Math.min(from + 1, end), severity: "error", message },
  ];
}

export interface Estimate {
  bytes?: string;
  error?: string;
}

export function dryRun(project: string, report: (estimate: Estimate) => void) {
  async function estimateOf(sql: string): Promise<Estimate> {
    if (sql.trim() === "") return {};
    try {
      // A cached result would make it 0 B.
      const configuration = queryConfiguration(sql, { useQueryCache: false });
      const job = await startJob(project, { ...configuration, dryRun: true });
      return { bytes: job.statistics.totalBytesProcessed ?? "0" };
    } catch (error) {
      return { error: (error as Error).message };
    }
  }
  return linter(
    async (view) => {
      const { state } = view;
      const estimate = await estimateOf(state.doc.toString());
      if (view.state.doc === state.doc) report(estimate);
      return estimate.error ? diagnose(estimate.error, state) : [];
    },
    { delay: 300 },
  );
}
