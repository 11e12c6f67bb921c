// Boxes joined by arrows, laid out from left to right.
import dagre from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";

export interface GraphNode {
  id: string;
  inputs: string[];
  content: ComponentChildren;
  marked?: boolean;
}

export const BOX = { width: 172, height: 72 };
const px = (length: number) => `${length}px`;

/** The size of the whole, and the top left corner of each box. `gap` is the space between ranks. */
export function layOut(nodes: Pick<GraphNode, "id" | "inputs">[], gap = 36) {
  const graph = new dagre.graphlib.Graph();
  // Numbers stand for the ids, which dagre uses as keys of plain objects.
  const keys = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  const key = (id: string) => keys.get(id) ?? "";
  graph.setGraph({ rankdir: "LR", nodesep: gap / 2, ranksep: gap, marginx: 2, marginy: 2 });
  for (const { id } of nodes) graph.setNode(key(id), { ...BOX });
  for (const { id, inputs } of nodes)
    for (const input of inputs) graph.setEdge(key(input), key(id), {});
  // A node's first input goes above its second, unless an earlier mention puts them the other way.
  const mentions = nodes.flatMap(({ inputs }) => inputs);
  const constraints = nodes
    .map(({ inputs: [first = "", second = ""] }) => [first, second] as const)
    .filter(([first, second]) => mentions.indexOf(first) < mentions.indexOf(second))
    .map(([first, second]) => ({ left: key(first), right: key(second) }));
  dagre.layout(graph, { constraints });
  const { width = 0, height = 0 } = graph.graph();
  const corner = (id: string) => {
    const { x = 0, y = 0 } = graph.node(key(id));
    return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
  };
  return { width, height, corner };
}

export function Graph({ nodes }: { nodes: GraphNode[] }) {
  const { width, height, corner } = layOut(nodes);
  function arrow(from: string, to: string) {
    const [start, end] = [corner(from), corner(to)];
    const [x1, y1, x2, y2] = [
      start.x + BOX.width,
      start.y + BOX.height / 2,
      end.x,
      end.y + BOX.height / 2,
    ];
    return `M${x1} ${y1}C${x2 - 18} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}m-5 -4l5 4l-5 4`;
  }
  return (
    <div class="graph" tabIndex={0}>
      <svg width={width} height={height} aria-hidden="true">
        {nodes.flatMap(({ id, inputs }) =>
          inputs.map((input) => <path key={`${input} ${id}`} d={arrow(input, id)} />),
        )}
      </svg>
      {nodes.map(({ id, content, marked }) => (
        <div
          key={id}
          class={marked ? "node marked" : "node"}
          style={{
            left: px(corner(id).x),
            top: px(corner(id).y),
            width: px(BOX.width),
            height: px(BOX.height),
          }}
        >
          {content}
        </div>
      ))}
    </div>
  );
}
