// The form for each kind of node.
import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Kind, Settings, Step } from "../api/pipelines";
import { kindName } from "../format";
import { Checks, Menu, TextField } from "../ui/fields";
import { Button } from "../ui/parts";

export interface FormProps<T> {
  value: T;
  /** Takes the members that change. */
  set: (change: Partial<T>) => void;
  /** The columns of each input. */
  columns: string[][];
  tables: string[];
}

interface RepeatedProps<T> {
  noun: string;
  items?: T[];
  initial: T;
  onChange: (items: T[]) => void;
  children: (item: T, set: (change: Partial<T>) => void, index: number) => ComponentChildren;
}

/** A list of small forms. */
function Repeated<T>({ noun, items = [], initial, onChange, children }: RepeatedProps<T>) {
  return (
    <>
      {items.map((item, index) => (
        <div key={index} class="card" role="group" aria-label={`${kindName(noun)} ${index + 1}`}>
          {children(item, (change) => onChange(items.with(index, { ...item, ...change })), index)}
          <Button
            kind="icon"
            icon={X}
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => onChange(items.toSpliced(index, 1))}
          />
        </div>
      ))}
      <Button icon={Plus} label={`Add a ${noun}`} onClick={() => onChange([...items, initial])} />
    </>
  );
}

function SourceForm({ value, set, tables }: FormProps<Settings["source"]>) {
  const [from, setFrom] = useState(value.query ? "A query" : "A table");
  function choose(choice: string) {
    setFrom(choice);
    set({ table: undefined, filter: undefined, query: undefined });
  }
  return (
    <>
      <Menu label="Read from" value={from} options={["A table", "A query"]} onChange={choose} />
      {from === "A query" ? (
        <TextField
          code
          label="Query"
          hint="SELECT …"
          value={value.query}
          onChange={(query) => set({ query })}
        />
      ) : (
        <>
          <TextField
            label="Table"
            hint="dataset.table"
            options={tables}
            value={value.table}
            onChange={(table) => set({ table })}
          />
          <TextField
            code
            label="Only rows where"
            hint="day = @run_date"
            value={value.filter}
            onChange={(filter) => set({ filter })}
          />
        </>
      )}
    </>
  );
}

const OPERATIONS: Record<string, string> = {
  filter: "Keep some rows",
  set: "Set a column",
  rename: "Rename a column",
  keep: "Keep some columns",
  drop: "Drop some columns",
  deduplicate: "Remove duplicates",
};

/** The columns that the step after `steps` can use. */
function columnsAfter(steps: Step[], initial: string[]) {
  return steps.reduce((names, { op, column = "", columns = [], to = "" }) => {
    if (op === "set") return [...new Set([...names, column])];
    if (op === "rename") return names.map((name) => (name === column ? to : name));
    if (op === "drop") return names.filter((name) => !columns.includes(name));
    return op === "keep" ? columns : names;
  }, initial);
}

function StepForm({
  step,
  set,
  names,
}: {
  step: Step;
  set: (change: Partial<Step>) => void;
  names: string[];
}) {
  const column = {
    options: names,
    value: step.column,
    onChange: (name: string) => set({ column: name }),
  };
  const columns = {
    options: names,
    value: step.columns,
    onChange: (chosen: string[]) => set({ columns: chosen }),
  };
  const expression = {
    code: true,
    value: step.expression,
    onChange: (text: string) => set({ expression: text }),
  };
  switch (step.op) {
    case "filter":
      return <TextField label="Condition" hint="price > 0" {...expression} />;
    case "set":
      return (
        <>
          <TextField label="Column" hint="A new or an existing one" {...column} />
          <TextField label="Value" hint="LOWER(TRIM(status))" {...expression} />
        </>
      );
    case "rename":
      return (
        <div class="pair">
          <Menu label="Column" {...column} />
          <TextField label="New name" value={step.to} onChange={(to) => set({ to })} />
        </div>
      );
    case "deduplicate":
      return (
        <>
          <Checks label="Rows are the same if these match (or else all)" {...columns} />
          <Menu
            label="Keep the row with the greatest"
            {...column}
            options={["", ...names]}
            describe={(name) => name || "Any row"}
          />
        </>
      );
    default:
      return <Checks label="Columns" {...columns} />;
  }
}

function TransformForm({
  value: { steps = [] },
  set,
  columns: [input = []],
}: FormProps<Settings["transform"]>) {
  return (
    <Repeated<Step>
      noun="step"
      items={steps}
      initial={{ op: "filter" }}
      onChange={(all) => set({ steps: all })}
    >
      {(step, change, index) => (
        <>
          <Menu
            label="Operation"
            value={step.op}
            options={Object.keys(OPERATIONS)}
            describe={(op) => OPERATIONS[op] ?? op}
            onChange={(op) => set({ steps: steps.with(index, { op }) })}
          />
          <StepForm
            step={step}
            set={change}
            names={columnsAfter(steps.slice(0, index), input).filter(Boolean)}
          />
        </>
      )}
    </Repeated>
  );
}

const JOINS: Record<string, string> = {
  inner: "Rows that match",
  left: "All rows of the left",
  right: "All rows of the right",
  full: "All rows of both",
};

function JoinForm({ value, set, columns: [left, right] }: FormProps<Settings["join"]>) {
  return (
    <>
      <Menu
        label="Keep"
        value={value.type ?? "inner"}
        options={Object.keys(JOINS)}
        describe={(type) => JOINS[type] ?? type}
        onChange={(type) => set({ type })}
      />
      <Repeated noun="key" items={value.on} initial={{}} onChange={(on) => set({ on })}>
        {(key, change) => (
          <div class="pair">
            <Menu
              label="Left column"
              value={key.left}
              options={left}
              onChange={(name) =>
                change({ left: name, right: right?.includes(name) ? name : key.right })
              }
            />
            <Menu
              label="Right column"
              value={key.right}
              options={right}
              onChange={(name) => change({ right: name })}
            />
          </div>
        )}
      </Repeated>
    </>
  );
}

const FUNCTIONS = ["count", "count_distinct", "sum", "avg", "min", "max", "any_value"];

function AggregateForm({ value, set, columns: [input = []] }: FormProps<Settings["aggregate"]>) {
  return (
    <>
      <Checks
        label="Group by"
        value={value.groupBy}
        options={input}
        onChange={(groupBy) => set({ groupBy })}
      />
      <Repeated
        noun="measure"
        items={value.measures}
        initial={{ function: "sum" }}
        onChange={(measures) => set({ measures })}
      >
        {({ name, function: summary = "count", column }, change) => (
          <>
            <div class="pair">
              <Menu
                label="Function"
                value={summary}
                options={FUNCTIONS}
                describe={kindName}
                onChange={(chosen) => change({ function: chosen })}
              />
              <Menu
                label="Of"
                value={column}
                options={summary === "count" ? ["", ...input] : input}
                describe={(option) => option || (summary === "count" ? "All rows" : "")}
                onChange={(chosen) =>
                  change({ column: chosen, name: name || `${summary}_${chosen}` })
                }
              />
            </div>
            <TextField label="Called" value={name} onChange={(text) => change({ name: text })} />
          </>
        )}
      </Repeated>
    </>
  );
}

const MODES: Record<string, string> = {
  replace: "Replaces the table",
  append: "Adds its rows",
  merge: "Updates rows by key, and adds the rest",
};

function SinkForm({ value, set, columns: [input], tables }: FormProps<Settings["sink"]>) {
  return (
    <>
      <TextField
        label="Table"
        hint="dataset.table"
        options={tables}
        value={value.table}
        onChange={(table) => set({ table })}
      />
      <Menu
        label="Each run"
        value={value.mode ?? "replace"}
        options={Object.keys(MODES)}
        describe={(mode) => MODES[mode] ?? mode}
        onChange={(mode) => set({ mode, keys: undefined })}
      />
      {value.mode === "merge" && (
        <Checks label="Key" value={value.keys} options={input} onChange={(keys) => set({ keys })} />
      )}
      <TextField
        code
        label="Partition by"
        hint="DATE(created)"
        value={value.partitionBy}
        onChange={(partitionBy) => set({ partitionBy })}
      />
      <Checks
        label="Cluster by"
        value={value.clusterBy}
        options={input}
        onChange={(clusterBy) => set({ clusterBy })}
      />
    </>
  );
}

export const FORMS: { [K in Kind]: (props: FormProps<Settings[K]>) => ComponentChildren } = {
  source: SourceForm,
  transform: TransformForm,
  join: JoinForm,
  aggregate: AggregateForm,
  sink: SinkForm,
};
