// The panel beside the canvas: the selected node's name, inputs and settings.
import { Trash2 } from "lucide-preact";
import type { FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import type { Compilation, Kind, PipelineNode, Settings } from "../api/pipelines";
import { kindName } from "../format";
import { Menu, TextField } from "../ui/fields";
import { Button, Failure } from "../ui/parts";
import { KINDS, canFeed, changed, connected, kindOf, named, renamed, without } from "./nodes";
import { FORMS, type FormProps } from "./settings";

interface Props {
  nodes: PipelineNode[];
  node: PipelineNode;
  compilation?: Compilation;
  tables: string[];
  /** `name` is the node's new one. */
  onChange: (nodes: PipelineNode[], name?: string) => void;
}

/** A name that cannot be the node's stays in the field, and the node keeps its last good one. */
function NameField({ nodes, node, onChange }: Props) {
  const [typed, setTyped] = useState(node.name);
  const problem = (name: string) =>
    !/^[^.]{1,100}$/.test(name)
      ? "A name has 1 to 100 characters, and no dot"
      : (named(nodes, name) ?? node) !== node && "Another node has this name";
  function rename(name: string) {
    setTyped(name);
    if (!problem(name)) onChange(renamed(nodes, node.name, name), name);
  }
  const message = typed && problem(typed);
  return (
    <>
      <TextField label="Name" value={typed} onChange={rename} />
      {message && <Failure message={message} />}
    </>
  );
}

function KindForm<K extends Kind>({
  kind,
  nodes,
  node,
  compilation,
  tables,
  onChange,
}: Props & { kind: K }) {
  const Form: FunctionComponent<FormProps<Settings[K]>> = FORMS[kind];
  const value = node[kind] as Settings[K];
  const columnsOf = (input: string) =>
    compilation?.nodes.find(({ name }) => name === input)?.schema?.fields.map(({ name }) => name) ??
    [];
  return (
    <Form
      value={value}
      set={(change: Partial<Settings[K]>) =>
        onChange(changed(nodes, node.name, { [kind]: { ...value, ...change } }))
      }
      columns={(node.inputs ?? []).map(columnsOf)}
      tables={tables}
    />
  );
}

export function Inspector(props: Props) {
  const { nodes, node, onChange } = props;
  const kind = kindOf(node);
  const feeders = nodes.map(({ name }) => name).filter((name) => canFeed(nodes, name, node.name));
  return (
    <>
      <header>
        <h2>{kindName(kind)}</h2>
        <Button
          kind="icon"
          icon={Trash2}
          label="Delete node"
          onClick={() => onChange(without(nodes, [node.name]))}
        />
      </header>
      <NameField {...props} />
      {KINDS[kind].inputs.map((label, place) => (
        <Menu
          key={label}
          label={label}
          value={node.inputs?.[place]}
          options={["", ...feeders]}
          describe={(name) => name || "None"}
          onChange={(from) => onChange(connected(nodes, from, node.name, place))}
        />
      ))}
      <KindForm {...props} kind={kind} />
    </>
  );
}
