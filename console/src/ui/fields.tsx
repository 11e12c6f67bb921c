// Labelled controls whose values their parent keeps.
import { useId } from "preact/hooks";

interface FieldProps<T> {
  label: string;
  value?: T;
  onChange: (value: T) => void;
  options?: string[];
}

/** Its `options` are suggestions. */
export function TextField({
  label,
  value = "",
  onChange,
  options,
  hint,
  code,
}: FieldProps<string> & { hint?: string; code?: boolean }) {
  const id = useId();
  const common = { id, value, placeholder: hint, spellcheck: false, autocomplete: "off" };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {code ? (
        <textarea {...common} rows={1} onInput={(event) => onChange(event.currentTarget.value)} />
      ) : (
        <input
          {...common}
          list={options && `${id}-options`}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
      {options && (
        <datalist id={`${id}-options`}>
          {options.map((option) => (
            <option key={option} value={option} />
          ))}
        </datalist>
      )}
    </div>
  );
}

/** A value that is no longer among the options is still shown. */
export function Menu({
  label,
  value = "",
  onChange,
  options = [],
  describe = (option) => option,
}: FieldProps<string> & { describe?: (option: string) => string }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {(options.includes(value) ? options : [value, ...options]).map((option) => (
          <option key={option} value={option}>
            {describe(option)}
          </option>
        ))}
      </select>
    </div>
  );
}

/** The value lists the options in the order that they were ticked. */
export function Checks({ label, value = [], onChange, options = [] }: FieldProps<string[]>) {
  const toggle = (option: string) =>
    onChange(
      value.includes(option) ? value.filter((other) => other !== option) : [...value, option],
    );
  return (
    <fieldset class="field checks">
      <legend>{label}</legend>
      <div>
        {[...new Set([...options, ...value])].map((option) => (
          <label key={option}>
            <input
              type="checkbox"
              checked={value.includes(option)}
              onChange={() => toggle(option)}
            />
            {option}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
