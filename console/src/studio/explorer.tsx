// The tree of what a project holds, with a search over all of it.
import {
  Archive,
  ChevronRight,
  Database,
  Eye,
  FileCode,
  FileSymlink,
  FolderOpen,
  Layers,
  type LucideIcon,
  Plus,
  RefreshCw,
  SquareFunction,
  Table2,
  Workflow,
} from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Catalog, DatasetContents } from "../api/catalog";
import { addressOf } from "../api/saved-queries";
import { count, lastPart } from "../format";
import { href, route } from "../router";
import { type Loading, refresh, useStore } from "../store";
import { createDataset } from "../tables/dataset-page";
import { Await, Button } from "../ui/parts";
import { useVirtualRows } from "../ui/virtual";

interface Entry {
  label: string;
  icon: LucideIcon;
  /** Its address, after the project. */
  path: string[];
  /** If it is not in the one that is open. */
  project?: string;
  children?: Entry[];
}

const TABLE_ICONS: Record<string, LucideIcon> = {
  VIEW: Eye,
  MATERIALIZED_VIEW: Layers,
  EXTERNAL: FileSymlink,
};

function datasetEntry({ id, tables, routines }: DatasetContents): Entry {
  const children = [
    ...tables.map(({ tableReference: { tableId }, type }) => ({
      label: tableId,
      icon: TABLE_ICONS[type] ?? Table2,
      path: ["table", id, tableId],
    })),
    ...routines.map(({ routineReference: { routineId } }) => ({
      label: routineId,
      icon: SquareFunction,
      path: ["routine", id, routineId],
    })),
  ];
  return { label: id, icon: Database, path: ["dataset", id], children };
}

/** The lines of one section: a match shows all its children, and a matching child its parent. */
function visible(entries: Entry[], search: string, isOpen: (entry: Entry) => boolean) {
  const matches = (entry: Entry) => entry.label.toLowerCase().includes(search);
  return entries.flatMap((entry) => {
    const children = entry.children ?? [];
    const found = search ? children.filter(matches) : [];
    if (!matches(entry) && found.length === 0) return [];
    const open = found.length > 0 || isOpen(entry);
    const shown = found.length > 0 ? found : open ? children : [];
    return [
      { entry, open, nested: false },
      ...shown.map((child) => ({ entry: child, open: false, nested: true })),
    ];
  });
}

interface Props {
  project: string;
  projects: string[];
}

function Tree({
  project,
  projects,
  catalog,
  search,
}: Props & { catalog: Catalog; search: string }) {
  const [, ...here] = useStore(route);
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const isOpen = ({ label }: Entry) =>
    toggled[`:${label}`] ?? (label === here[1] || catalog.datasets.length <= 3);
  const datasets = useMemo(() => catalog.datasets.map(datasetEntry), [catalog]);
  const sections: Record<string, Entry[]> = {
    "Saved queries": catalog.savedQueries.map(({ name, displayName }) => ({
      label: displayName ?? lastPart(name),
      icon: FileCode,
      path: addressOf(name),
    })),
    Pipelines: catalog.pipelines.map(({ name }) => ({
      label: lastPart(name),
      icon: Workflow,
      path: ["pipeline", lastPart(name)],
    })),
    Datasets: datasets,
    Buckets: catalog.buckets.map(({ name }) => ({
      label: name,
      icon: Archive,
      path: ["bucket", name],
    })),
    Projects: (search ? projects : []).map((id) => ({
      label: id,
      icon: FolderOpen,
      path: [],
      project: id,
    })),
  };
  const lines = Object.entries(sections).flatMap(([heading, entries]) => {
    const shown = visible(entries, search, isOpen);
    return shown.length > 0 ? [heading, ...shown] : [];
  });
  const { scroller, height, top, indexes } = useVirtualRows(lines.length, 28);
  function draw(index: number) {
    const line = lines[index];
    if (typeof line !== "object") return <h2 key={line}>{line}</h2>;
    const { entry, open, nested } = line;
    const address = href(entry.project ?? project, ...entry.path);
    const current = !entry.project && entry.path.every((part, place) => part === here[place]);
    return (
      <div key={address} class={`line ${nested ? "nested" : ""} ${current ? "current" : ""}`}>
        {entry.children && (
          <button
            type="button"
            class="icon"
            aria-expanded={open}
            aria-label={`Contents of ${entry.label}`}
            onClick={() => setToggled({ ...toggled, [`:${entry.label}`]: !open })}
          >
            <ChevronRight size={14} />
          </button>
        )}
        <a href={address} title={entry.label}>
          <entry.icon size={15} />
          <span>{entry.label}</span>
          {entry.children && <small>{count(entry.children.length)}</small>}
        </a>
      </div>
    );
  }
  return (
    <div class="tree" {...scroller}>
      {lines.length === 0 && (
        <p class="muted">{search ? "Nothing matches." : "No datasets yet."}</p>
      )}
      <div style={{ height: `${height}px` }}>
        <div style={{ transform: `translateY(${top}px)` }}>{indexes.map(draw)}</div>
      </div>
    </div>
  );
}

export function Explorer({ project, projects, catalog }: Props & { catalog: Loading<Catalog> }) {
  const [search, setSearch] = useState("");
  return (
    <nav class="explorer" aria-label="Explorer">
      <div class="toolbar">
        <input
          type="search"
          placeholder="Search"
          aria-label="Search the explorer"
          onInput={(event) => setSearch(event.currentTarget.value.trim().toLowerCase())}
        />
        <Button kind="icon" icon={RefreshCw} label="Refresh" onClick={refresh} />
        <Button
          kind="icon"
          icon={Plus}
          label="New dataset"
          onClick={() => createDataset(project)}
        />
      </div>
      <Await on={catalog}>
        {(value) => <Tree project={project} projects={projects} catalog={value} search={search} />}
      </Await>
    </nav>
  );
}
