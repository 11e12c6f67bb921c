// A pipeline's nodes as boxes that can be moved and joined, on React Flow.
import {
  Background,
  Controls,
  type Edge,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { CircleAlert } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Compilation, PipelineNode } from "../api/pipelines";
import { kindName } from "../format";
import { BOX } from "../ui/graph";
import { KINDS, canFeed, connected, kindOf, positioned, summaryOf, without } from "./nodes";

type Box = Node<{ node: PipelineNode; error?: string }>;

function NodeBox({ data: { node, error } }: NodeProps<Box>) {
  const kind = kindOf(node);
  const { icon: Icon, inputs } = KINDS[kind];
  return (
    <div class={error ? "node wrong" : "node"} title={error}>
      {inputs.map((label, place) => (
        <Handle
          key={label}
          id={String(place)}
          type="target"
          position={Position.Left}
          style={{ top: `${(100 * (place + 1)) / (inputs.length + 1)}%` }}
        />
      ))}
      <small class="named">
        <Icon size={13} /> {kindName(kind)} {error && <CircleAlert size={13} />}
      </small>
      <b>{node.name}</b>
      <small>{error ?? summaryOf(node)}</small>
      {kind !== "sink" && <Handle type="source" position={Position.Right} />}
    </div>
  );
}

const NODE_TYPES = { box: NodeBox };
const FIT = { maxZoom: 1, padding: "24px" } as const;
const DELETE_KEYS = ["Delete", "Backspace"];

/** Brings every node into view whenever `shape` changes. */
function Refit({ shape }: { shape: string }) {
  const { fitView } = useReactFlow();
  useEffect(() => void fitView(FIT), [shape]);
  return null;
}

interface CanvasProps {
  nodes: PipelineNode[];
  compilation?: Compilation;
  selected?: string;
  onSelect: (name?: string) => void;
  onChange: (nodes: PipelineNode[]) => void;
}

export function Canvas({ nodes, compilation, selected, onSelect, onChange }: CanvasProps) {
  const [selectedEdge, selectEdge] = useState<string>();
  const placed = useMemo(() => positioned(nodes), [nodes]);
  const boxes = useMemo(
    () =>
      placed.map((node): Box => {
        const [x, y] = node.position ?? [0, 0];
        const error = compilation?.nodes.find(({ name }) => name === node.name)?.error;
        return {
          id: node.name,
          type: "box",
          position: { x, y },
          ...BOX,
          measured: BOX,
          selected: node.name === selected,
          ariaLabel: `${kindName(kindOf(node))} ${node.name}`,
          data: { node, error },
        };
      }),
    [placed, compilation, selected],
  );
  const edges = useMemo(
    () =>
      nodes.flatMap(({ name, inputs = [] }) =>
        inputs.map((source, place): Edge => {
          const id = `${name}.${place}`;
          return {
            id,
            source,
            target: name,
            targetHandle: String(place),
            selected: id === selectedEdge,
          };
        }),
      ),
    [nodes, selectedEdge],
  );
  function update(next: Box[]) {
    const chosen = next.find((box) => box.selected)?.id;
    if (chosen !== selected) onSelect(chosen);
    const moved =
      next.length === boxes.length &&
      next.some(
        ({ position: { x, y } }, index) =>
          x !== boxes[index]?.position.x || y !== boxes[index]?.position.y,
      );
    if (moved)
      onChange(
        next.map(({ data, position: { x, y } }) => ({
          ...data.node,
          position: [Math.round(x), Math.round(y)],
        })),
      );
  }
  function remove(gone: { nodes: Box[]; edges: Edge[] }) {
    const cut = gone.edges.reduceRight(
      (rest, { target, targetHandle }) => connected(rest, "", target, Number(targetHandle)),
      nodes,
    );
    onChange(
      without(
        cut,
        gone.nodes.map(({ id }) => id),
      ),
    );
  }
  return (
    <ReactFlow
      aria-label="Pipeline"
      nodes={boxes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      onNodesChange={(changes) => update(changes.applyTo(boxes))}
      onEdgesChange={(changes) =>
        selectEdge(changes.applyTo(edges).find((edge) => edge.selected)?.id)
      }
      onConnect={({ source, target, targetHandle }) =>
        onChange(connected(nodes, source, target, Number(targetHandle)))
      }
      onDelete={remove}
      isValidConnection={({ source, target }) => canFeed(nodes, source, target)}
      deleteKeyCode={DELETE_KEYS}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      panActivationKeyCode={null}
      minZoom={0.3}
      fitView
      fitViewOptions={FIT}
    >
      <Background />
      <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
      <Refit
        shape={
          placed === nodes ? String(nodes.length) : placed.map(({ position }) => position).join()
        }
      />
    </ReactFlow>
  );
}
