// The kinds of node, and the edits that keep a pipeline's nodes well connected.
import { ArrowDownToLine, type LucideIcon, Merge, Sigma, Table2, Wand } from "lucide-preact";
import type { Kind, PipelineNode, Settings } from "../api/pipelines";
import { kindName, plural } from "../format";
import { BOX, layOut } from "../ui/graph";

type Nodes = PipelineNode[];

export const KINDS: { [K in Kind]: { icon: LucideIcon; inputs: string[]; initial: Settings[K] } } =
  {
    source: { icon: Table2, inputs: [], initial: {} },
    transform: { icon: Wand, inputs: ["Input"], initial: { steps: [] } },
    join: { icon: Merge, inputs: ["Left input", "Right input"], initial: { on: [{}] } },
    aggregate: {
      icon: Sigma,
      inputs: ["Input"],
      initial: { measures: [{ name: "row_count", function: "count" }] },
    },
    sink: { icon: ArrowDownToLine, inputs: ["Input"], initial: {} },
  };

export const ALL_KINDS = Object.keys(KINDS) as Kind[];

export const kindOf = (node: PipelineNode) => ALL_KINDS.find((kind) => node[kind]) ?? "source";

/** What it does, in a few words. */
export function summaryOf({ source, transform, join, aggregate, sink }: PipelineNode) {
  if (source) return source.query ? "A query" : source.table;
  if (transform) return plural(transform.steps?.length ?? 0, "step");
  if (join)
    return `${kindName(join.type ?? "inner")} join on ${join.on?.map(({ left = "…" }) => left).join(", ")}`;
  if (aggregate)
    return aggregate.groupBy?.length ? `By ${aggregate.groupBy.join(", ")}` : "All rows";
  return sink?.table;
}

const GAP = 44;

/** Until every node has a position, they are all laid out afresh. */
export function positioned(nodes: Nodes): Nodes {
  if (nodes.every(({ position }) => position)) return nodes;
  const { corner } = layOut(
    nodes.map(({ name, inputs = [] }) => ({ id: name, inputs })),
    GAP,
  );
  return nodes.map((node) => ({ ...node, position: [corner(node.name).x, corner(node.name).y] }));
}

export const unpositioned = (nodes: Nodes): Nodes =>
  nodes.map((node) => ({ ...node, position: undefined }));

/** The server ignores case in the names of inputs, and the canvas does not. */
export function withExactInputs(nodes: Nodes): Nodes {
  const exact = (input: string) => named(nodes, input)?.name ?? input;
  return nodes.map((node) => ({ ...node, inputs: node.inputs?.map(exact) }));
}

export const named = (nodes: Nodes, name: string) =>
  nodes.find((node) => node.name.toLowerCase() === name.toLowerCase());

export const changed = (nodes: Nodes, name: string, change: Partial<PipelineNode>): Nodes =>
  nodes.map((node) => (node.name === name ? { ...node, ...change } : node));

function freePosition(nodes: Nodes, after?: PipelineNode): PipelineNode["position"] {
  if (nodes.length === 0 || nodes.some(({ position }) => !position)) return undefined;
  const [x, top] = after?.position
    ? [after.position[0] + BOX.width + GAP, after.position[1]]
    : (nodes[0]?.position ?? [0, 0]);
  let y = top;
  const covers = ({ position: [left, upper] = [0, 0] }: PipelineNode) =>
    Math.abs(left - x) < BOX.width && Math.abs(upper - y) < BOX.height;
  while (nodes.some(covers)) y += BOX.height + GAP / 2;
  return [x, y];
}

/** A node to add. It reads from `selected`, and a join also from another loose end. */
export function newNode(nodes: Nodes, kind: Kind, selected?: PipelineNode): PipelineNode {
  let number = 1;
  while (named(nodes, `${kind}_${number}`)) number += 1;
  const loose = nodes.filter(({ name }) => !nodes.some(({ inputs }) => inputs?.includes(name)));
  const candidates = [...new Set([...(selected ? [selected] : []), ...loose.toReversed()])];
  const inputs = candidates
    .filter(({ sink }) => !sink)
    .slice(0, KINDS[kind].inputs.length)
    .sort((a, b) => nodes.indexOf(a) - nodes.indexOf(b));
  return {
    name: `${kind}_${number}`,
    inputs: inputs.map(({ name }) => name),
    position: freePosition(nodes, inputs[0]),
    [kind]: KINDS[kind].initial,
  };
}

export const renamed = (nodes: Nodes, from: string, to: string): Nodes =>
  changed(nodes, from, { name: to }).map((node) => ({
    ...node,
    inputs: node.inputs?.map((input) => (input === from ? to : input)),
  }));

export const without = (nodes: Nodes, names: string[]): Nodes =>
  nodes
    .filter(({ name }) => !names.includes(name))
    .map((node) => ({ ...node, inputs: node.inputs?.filter((input) => !names.includes(input)) }));

/** Sinks feed nothing, and rows never flow in a circle. */
export function canFeed(nodes: Nodes, from: string, to: string) {
  const upstream = new Set([from]);
  for (const name of upstream)
    for (const input of named(nodes, name)?.inputs ?? []) upstream.add(input);
  return !named(nodes, from)?.sink && !upstream.has(to);
}

/** With `from` as the input of `to` at `place`, or with none there if `from` is empty. */
export function connected(nodes: Nodes, from: string, to: string, place: number): Nodes {
  const inputs = named(nodes, to)?.inputs ?? [];
  return changed(nodes, to, { inputs: inputs.toSpliced(place, 1, ...(from ? [from] : [])) });
}
