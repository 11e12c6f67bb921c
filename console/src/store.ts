// State that several views share, and loading data into a view.
import { useEffect, useState } from "preact/hooks";

export class Store<T> {
  private listeners = new Set<() => void>();
  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  subscribe(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useEffect(() => {
    const update = () => setSeen(() => store.value);
    update();
    return store.subscribe(update);
  }, [store]);
  return store.value;
}

/** A store that this browser keeps between visits. */
export function remembered<T>(key: string, initial: T): Store<T> {
  const store = new Store<T>(JSON.parse(localStorage.getItem(`tarn.${key}`) ?? "null") ?? initial);
  store.subscribe(() => localStorage.setItem(`tarn.${key}`, JSON.stringify(store.value)));
  return store;
}

/** `value`, once it has stopped changing for `ms`. */
export function useSettled<T>(value: T, ms: number) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

const revision = new Store(0);

/** Reloads every view on screen, after something has changed on the server. */
export const refresh = () => revision.set(revision.value + 1);

/** Neither member is set while loading. */
export interface Loading<T> {
  value?: T;
  error?: Error;
  /** Comes with an error. */
  retry?: () => void;
}

interface LoadOptions {
  /** Loads again at this interval while the page is visible. */
  everyMs?: number;
  /** Ignores `refresh`. */
  once?: boolean;
}

/** Runs `load` when `keys` change. A reload shows the old value until it has the new one. */
export function useLoad<T>(load: () => Promise<T>, keys: unknown[], options: LoadOptions = {}) {
  const key = JSON.stringify(keys);
  const [state, setState] = useState<Loading<T> & { key?: string }>({});
  const current = useStore(revision);
  useEffect(() => {
    let live = true;
    const run = () =>
      load().then(
        (value) => live && setState({ key, value }),
        (error: Error) => live && setState({ key, error, retry: run }),
      );
    void run();
    const timer = options.everyMs && setInterval(() => document.hidden || run(), options.everyMs);
    return () => {
      live = false;
      clearInterval(timer);
    };
  }, [key, options.once || current, options.everyMs]);
  return (state.key === key ? state : {}) as Loading<T>;
}
