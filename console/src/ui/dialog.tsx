// One modal dialog at a time, and the forms in them.
import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Store, refresh, useStore } from "../store";
import { Button, Failure } from "./parts";

const current = new Store<{ title: string; content: ComponentChildren; wide: boolean } | null>(
  null,
);

export const openDialog = (title: string, content: ComponentChildren, wide = false) =>
  current.set({ title, content, wide });

export const closeDialog = () => document.querySelector("dialog")?.close();

export function Dialogs() {
  const dialog = useStore(current);
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input, select")?.focus();
  }, [dialog]);
  if (!dialog) return null;
  return (
    <dialog
      key={dialog.title}
      ref={element}
      class={dialog.wide ? "wide" : ""}
      aria-label={dialog.title}
      onClose={() => current.set(null)}
    >
      <header>
        <h2>{dialog.title}</h2>
        <Button kind="icon" icon={X} label="Close" onClick={closeDialog} />
      </header>
      {dialog.content}
    </dialog>
  );
}

export type FormValues = (name: string) => string;

interface FormProps {
  action: string;
  /** On success the dialog closes and the views reload. A failure is shown in the form. */
  onSubmit: (value: FormValues) => unknown;
  /** The dialog stays open. */
  repeats?: boolean;
  children?: ComponentChildren;
}

export function Form({ action, onSubmit, repeats, children }: FormProps) {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  async function submit(form: HTMLFormElement) {
    const data = new FormData(form);
    const dialog = current.value;
    setState({ busy: true });
    try {
      await onSubmit((name) => String(data.get(name) ?? "").trim());
      setState({});
      if (repeats) form.reset();
      else if (current.value === dialog) closeDialog();
      refresh();
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void submit(event.currentTarget);
      }}
    >
      {children}
      {state.error && <Failure message={state.error} />}
      <footer>
        <button class="primary" disabled={state.busy}>
          {state.busy ? "Working…" : action}
        </button>
      </footer>
    </form>
  );
}

interface InputProps {
  label: string;
  initial?: string;
  hint?: string;
  optional?: boolean;
  secret?: boolean;
  /** Makes it a menu. */
  choices?: string[];
  onPick?: (choice: string) => void;
}

/** Its value is read by its label. */
export function Input({ label, initial, hint, optional, secret, choices, onPick }: InputProps) {
  const common = { name: label, required: !optional };
  const text = { ...common, defaultValue: initial, placeholder: hint, autocomplete: "off" };
  return (
    <label class="input">
      <span>{label}</span>
      {choices ? (
        <select {...common} onChange={(event) => onPick?.(event.currentTarget.value)}>
          {choices.map((choice) => (
            <option key={choice} selected={choice === initial}>
              {choice}
            </option>
          ))}
        </select>
      ) : secret ? (
        <input type="password" {...text} />
      ) : (
        <input type="text" spellcheck={false} {...text} />
      )}
    </label>
  );
}

export function confirmThen(action: string, consequence: string, work: () => unknown) {
  openDialog(
    `${action}?`,
    <Form action={action} onSubmit={work}>
      <p>{consequence}</p>
    </Form>,
  );
}
