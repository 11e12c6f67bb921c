// The pipeline editor.
import { CalendarClock, LayoutGrid, Play, Save, Trash2, Undo2 } from "lucide-preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { type Job, shortName, succeeded } from "../api/bigquery";
import type { Catalog } from "../api/catalog";
import { call, get, post, send } from "../api/http";
import {
  type Compilation,
  type Kind,
  type Pipeline,
  type PipelineNode,
  compile,
  pipelinePath,
} from "../api/pipelines";
import { scheduleQuery } from "../automation/schedules";
import { kindName, lastPart } from "../format";
import { go, href } from "../router";
import { refresh, remembered, useLoad, useSettled, useStore } from "../store";
import { confirmThen } from "../ui/dialog";
import { Await, Button, Empty, Failure, Page, Tabs, Waiting, notify } from "../ui/parts";
import { Canvas } from "./canvas";
import { Inspector } from "./inspector";
import { ALL_KINDS, KINDS, newNode, unpositioned, withExactInputs } from "./nodes";
import { Preview, Runs, Script } from "./outputs";

/** Changes that are not saved, by pipeline, with the etag of the version that they began from. */
const drafts = remembered<Record<string, { etag: string; nodes: PipelineNode[] } | undefined>>(
  "pipelines",
  {},
);

/** The pipeline as it is being edited. */
function useDraft(path: string, fetched: Pipeline) {
  const [written, setWritten] = useState<{ over: Pipeline; pipeline: Pipeline }>();
  const stored = written?.over === fetched ? written.pipeline : fetched;
  const draft = useStore(drafts)[stored.name];
  const storedNodes = useMemo(() => withExactInputs(stored.nodes ?? []), [stored.etag]);
  const discard = () => drafts.set({ ...drafts.value, [stored.name]: undefined });
  async function save() {
    if (!draft) return;
    setWritten({
      over: fetched,
      pipeline: await call<Pipeline>("PATCH", `${path}?updateMask=nodes`, draft),
    });
    if (drafts.value[stored.name] === draft) discard();
  }
  return {
    nodes: draft?.nodes ?? storedNodes,
    unsaved: Boolean(draft),
    edit: (nodes: PipelineNode[]) =>
      drafts.set({ ...drafts.value, [stored.name]: { etag: draft?.etag ?? stored.etag, nodes } }),
    discard,
    save,
  };
}

/** The latest verdict on the nodes, which stays until the next one arrives. */
function useCompilation(project: string, name: string, meaning: string) {
  const settled = useSettled(meaning, 250);
  const { value, error } = useLoad(() => compile(project, name, JSON.parse(settled)), [settled]);
  const latest = useRef<Compilation>(undefined);
  latest.current = value ?? latest.current;
  return { compilation: latest.current, failure: error };
}

interface Props {
  project: string;
  catalog?: Catalog;
}

const PipelinesLink = ({ project }: Props) => <a href={href(project, "pipelines")}>Pipelines</a>;

function PipelineEditor({ project, catalog, pipeline }: Props & { pipeline: Pipeline }) {
  const id = lastPart(pipeline.name);
  const path = pipelinePath(project, id);
  const { nodes, unsaved, edit, discard, save } = useDraft(path, pipeline);
  const meaning = JSON.stringify(unpositioned(nodes));
  const { compilation, failure } = useCompilation(project, pipeline.name, meaning);
  // The inspector's key, which outlasts a change of name.
  const [selection, setSelection] = useState<{ name?: string; key?: object }>({});
  const select = (name?: string) => setSelection({ name, key: {} });
  const node = nodes.find(({ name }) => name === selection.name);
  const [tab, setTab] = useState("Preview");
  const tables = useMemo(
    () =>
      catalog?.datasets.flatMap((dataset) =>
        dataset.tables.map((table) => shortName(table.tableReference)),
      ) ?? [],
    [catalog],
  );

  function add(kind: Kind) {
    const added = newNode(nodes, kind, node);
    edit([...nodes, added]);
    select(added.name);
    setTab("Preview");
  }
  async function run() {
    await save();
    const job = await post<Job>(`${path}:run`);
    setTab("Runs");
    refresh();
    await succeeded(job).finally(refresh);
    notify(`${id} has run`);
  }
  async function schedule() {
    await save();
    const { script, error } = await post<Compilation>(`${path}:compile`);
    if (!script) throw new Error(error);
    scheduleQuery({ project, name: id, sql: script, script: true }, catalog);
  }
  const remove = () =>
    confirmThen(
      "Delete pipeline",
      `This deletes ${id}. Its tables and schedules stay.`,
      async () => {
        await send("DELETE", path);
        discard();
        go(project, "pipelines");
      },
    );
  const actions = (
    <>
      <Button icon={Trash2} label="Delete" onClick={remove} />
      <Button icon={CalendarClock} label="Schedule" onClick={schedule} />
      <Button icon={Save} label="Save" disabled={!unsaved} onClick={save} />
      <Button kind="primary" icon={Play} label="Run" onClick={run} />
    </>
  );
  const views: Record<string, preact.ComponentChildren> = {
    Preview: node ? (
      <Preview
        key={`${node.name} ${meaning}`}
        project={project}
        nodes={nodes}
        name={node.name}
        compiled={compilation?.nodes.find(({ name }) => name === node.name)}
      />
    ) : (
      <Empty title="Select a node to see its rows" />
    ),
    SQL: compilation ? <Script compilation={compilation} /> : <Waiting />,
    Runs: <Runs project={project} id={id} script={unsaved ? undefined : compilation?.script} />,
  };
  return (
    <Page above={<PipelinesLink project={project} />} title={id} actions={actions}>
      <div class="pipeline">
        <div class="toolbar" role="group" aria-label="Add a node">
          <span class="muted">Add</span>
          {ALL_KINDS.map((kind) => (
            <Button
              key={kind}
              icon={KINDS[kind].icon}
              label={kindName(kind)}
              onClick={() => add(kind)}
            />
          ))}
          <span class="grow" />
          <Button
            kind="icon"
            icon={LayoutGrid}
            label="Tidy the layout"
            onClick={() => edit(unpositioned(nodes))}
          />
          <Button
            kind="icon"
            icon={Undo2}
            label="Discard changes"
            disabled={!unsaved}
            onClick={() =>
              confirmThen("Discard changes", `${id} goes back to how it was last saved.`, discard)
            }
          />
        </div>
        <div class="canvas">
          {nodes.length > 0 ? (
            <Canvas
              nodes={nodes}
              compilation={compilation}
              selected={node?.name}
              onSelect={select}
              onChange={edit}
            />
          ) : (
            <Empty title="Start with a source">
              <p>Each node that you add reads from the one that is selected.</p>
            </Empty>
          )}
        </div>
        <section class="inspector" aria-label="Settings of the node">
          {node ? (
            <Inspector
              key={selection.key}
              nodes={nodes}
              node={node}
              compilation={compilation}
              tables={tables}
              onChange={(edited, name = node.name) => {
                edit(edited);
                setSelection({ ...selection, name });
              }}
            />
          ) : (
            <p class="muted">
              Select a node to set it up. With the keyboard, <kbd>Tab</kbd> reaches a node,{" "}
              <kbd>Enter</kbd> selects it, the arrows move it and <kbd>Delete</kbd> removes it.
            </p>
          )}
        </section>
        <section class="outcome" aria-label="Output">
          <Tabs names={Object.keys(views)} current={tab} onPick={setTab} />
          {failure ? <Failure message={failure.message} /> : views[tab]}
        </section>
      </div>
    </Page>
  );
}

export function PipelinePage({ project, id, catalog }: Props & { id: string }) {
  const loading = useLoad(() => get<Pipeline>(pipelinePath(project, id)), [project, id]);
  if (loading.value)
    return <PipelineEditor key={id} project={project} catalog={catalog} pipeline={loading.value} />;
  return (
    <Page above={<PipelinesLink project={project} />} title={id}>
      <Await on={loading}>{() => null}</Await>
    </Page>
  );
}
