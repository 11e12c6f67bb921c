// The SQL editor, with its tabs above and its results below.
import { keymap } from "@codemirror/view";
import {
  CalendarClock,
  CircleAlert,
  CircleCheck,
  Link,
  Play,
  Plus,
  Save,
  Square,
  X,
} from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Catalog } from "../api/catalog";
import { scheduleQuery } from "../automation/schedules";
import { bytes } from "../format";
import { Results } from "../jobs/results";
import { go, href, redirect } from "../router";
import { useStore } from "../store";
import { Form, Input, openDialog } from "../ui/dialog";
import { Editor, googleSql } from "../ui/editor";
import { Button, Empty, Failure, Waiting, notify } from "../ui/parts";
import { type Estimate, completion, dryRun } from "./assist";
import {
  type Query,
  type Run,
  cancelJob,
  openQuery,
  queries,
  runQuery,
  runs,
  updateQuery,
} from "./queries";

function save(query: Query) {
  openDialog(
    "Save query",
    <Form
      action="Save"
      onSubmit={(value) => updateQuery(query.id, { name: value("Name"), saved: true })}
    >
      <Input label="Name" initial={query.name} />
      <p class="muted">It is kept in this browser, with every later edit.</p>
    </Form>,
  );
}

/** The link leaves out any token that this page's own address holds. */
async function share({ project, sql }: Query) {
  const link = `${location.origin}/console/${href(project, "shared", sql)}`;
  try {
    await navigator.clipboard.writeText(link);
    notify("Copied a link that opens this SQL");
  } catch {
    openDialog("Link to this SQL", <Input label="Link" initial={link} />);
  }
}

function EstimateLine({ estimate }: { estimate: Estimate }) {
  const Icon = estimate.error ? CircleAlert : CircleCheck;
  const text =
    estimate.error ?? (estimate.bytes && `This query will process ${bytes(estimate.bytes)}`);
  return (
    <p class={estimate.error ? "estimate wrong" : "estimate"} title={estimate.error} role="status">
      {text && <Icon size={15} />}
      <span>{text}</span>
    </p>
  );
}

function Outcome({ run }: { run?: Run }) {
  if (!run) {
    return (
      <Empty title="No results yet">
        <p>
          <kbd>Ctrl</kbd> or <kbd>⌘</kbd> with <kbd>Enter</kbd> runs the query, or the part of it
          that is selected.
        </p>
      </Empty>
    );
  }
  if (!run.done) return <Waiting>Running</Waiting>;
  if (run.error || !run.job) return <Failure message={run.error ?? ""} />;
  return <Results key={run.job.jobReference.jobId} job={run.job} />;
}

function Workbench({ query, catalog }: { query: Query; catalog?: Catalog }) {
  const [estimate, setEstimate] = useState<Estimate>({});
  const run = useStore(runs)[query.id];
  const running = run && !run.done ? run : undefined;
  const latestCatalog = useRef(catalog);
  latestCatalog.current = catalog;
  const [extensions] = useState(() => [
    googleSql.language,
    completion(() => latestCatalog.current),
    dryRun(query.project, setEstimate),
    keymap.of([
      {
        key: "Mod-Enter",
        run({ state }) {
          const { from, to } = state.selection.main;
          void runQuery(query, state.sliceDoc(from, to) || state.doc.toString());
          return true;
        },
      },
    ]),
  ]);
  return (
    <>
      <div class="toolbar">
        <Button
          kind="primary"
          icon={Play}
          label="Run"
          disabled={Boolean(running)}
          onClick={() => void runQuery(query, query.sql)}
        />
        {running?.job && (
          <Button
            icon={Square}
            label="Cancel"
            onClick={() => running.job && cancelJob(running.job)}
          />
        )}
        <Button icon={Save} label={query.saved ? "Rename" : "Save"} onClick={() => save(query)} />
        <Button icon={Link} label="Share" onClick={() => share(query)} />
        <Button icon={CalendarClock} label="Schedule" onClick={() => scheduleQuery(query)} />
        <EstimateLine estimate={estimate} />
      </div>
      <div class="source">
        <Editor
          label="Query"
          initial={query.sql}
          extensions={extensions}
          onChange={(sql) => updateQuery(query.id, { sql })}
          focused
        />
      </div>
      <section class="outcome" aria-label="Query results">
        <Outcome run={run} />
      </section>
    </>
  );
}

export function QueryPage({
  project,
  id,
  catalog,
}: {
  project: string;
  id?: string;
  catalog?: Catalog;
}) {
  const all = useStore(queries).filter((query) => query.project === project);
  const tabs = all.filter((query) => query.open);
  const current = all.find((query) => query.id === id);
  useEffect(() => {
    const last = tabs.at(-1);
    if (current) {
      document.title = `${current.name} · Tarn`;
      updateQuery(current.id, { open: true });
    } else if (last) {
      redirect(project, "query", last.id);
    } else {
      openQuery(project, "", undefined, true);
    }
  }, [id, current?.name]);
  function close(query: Query) {
    const other = tabs.findLast((tab) => tab !== query);
    if (query === current) go(project, ...(other ? ["query", other.id] : []));
    updateQuery(query.id, { open: false });
  }
  return (
    <>
      <h1 class="unseen">Query editor</h1>
      <nav class="query-tabs" aria-label="Open queries">
        {tabs.map((query) => (
          <span key={query.id} class={query === current ? "current" : ""}>
            <a href={href(project, "query", query.id)}>{query.name}</a>
            <Button
              kind="icon"
              icon={X}
              label={`Close ${query.name}`}
              onClick={() => close(query)}
            />
          </span>
        ))}
        <Button kind="icon" icon={Plus} label="New query" onClick={() => openQuery(project)} />
      </nav>
      {current && <Workbench key={current.id} query={current} catalog={catalog} />}
    </>
  );
}

/** Where a shared link lands. */
export function SharedQuery({ project, sql }: { project: string; sql: string }) {
  useEffect(() => openQuery(project, sql, "Shared query", true), [sql]);
  return null;
}
