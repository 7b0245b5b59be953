export const FIELD_TYPES = ["text", "number", "integer", "boolean", "choice", "choices"] as const;

export interface Field {
  readonly name: string;
  readonly title: string;
  readonly description?: string;
  readonly type: (typeof FIELD_TYPES)[number];
  readonly required: boolean;
  readonly options?: readonly { readonly value: string; readonly title: string; readonly description?: string }[];
  /** It has options, and also takes an answer in your own words. */
  readonly open?: boolean;
  /** Of a number, of a text's length, or of how many are chosen. */
  readonly min?: number;
  readonly max?: number;
  /** For a text, as in JSON Schema. */
  readonly pattern?: string;
  readonly format?: string;
  readonly default?: Value;
}

export type Value = string | number | boolean | readonly string[];
/** By the name of the field. */
export type Values = Readonly<Record<string, Value>>;

export interface Form {
  readonly text: string;
  readonly fields: readonly Field[];
}

/** A form that an agent has put to the user. */
export interface Question extends Form {
  readonly id: string;
  readonly job: string;
  readonly conversation: string;
  readonly depth: number;
  readonly state: "pending" | "answered" | "declined" | "withdrawn";
  readonly answer: Values | null;
  /** As for an approval. */
  readonly answeredBy: string | null;
  readonly createdAt: string;
  /** When it is declined, if nobody answers. */
  readonly expiresAt: string;
}

/** Values by name; or what a person has typed, for one field after another; or null to decline. */
export type Reply = Values | string | readonly string[] | null;

/** The `answeredBy` of those that no person has seen. */
export const NOBODY = { there: "unattended", inTime: "timeout", canBeAsked: "cannot ask" } as const;

const YES_OR_NO = new Map(Object.entries({ y: true, yes: true, true: true, n: false, no: false, false: false }));

function isOffered({ options = [], open }: Field, value: unknown): boolean {
  return typeof value === "string" && (open ? value !== "" : options.some((option) => option.value === value));
}

/** A form of several fields says little in its text alone. */
export const gistOf = ({ text, fields }: Form): string =>
  fields.length > 1 ? `${text} (${fields.map(({ title }) => title).join(", ")})` : text;

function wanted({ type, options = [], open }: Field): string {
  const titles = [...options.map(({ title }) => title), ...(open ? ["your own words"] : [])].join(", ");
  return {
    text: "text",
    number: "a number",
    integer: "a whole number",
    boolean: "yes or no",
    choice: `one of: ${titles}`,
    choices: `some of: ${titles}`,
  }[type];
}

/** What is wrong with the value for this field, but for a text's pattern and format. */
export function flawInValue(field: Field, value: Value | undefined): string | undefined {
  const { title, type, required, min = -Infinity, max = Infinity } = field;
  if (value === undefined) return required ? `"${title}" needs an answer.` : undefined;
  const fits = {
    text: typeof value === "string",
    number: Number.isFinite(value),
    integer: Number.isSafeInteger(value),
    boolean: typeof value === "boolean",
    choice: isOffered(field, value),
    choices: Array.isArray(value) && value.every((item) => isOffered(field, item)),
  }[type];
  if (!fits) return `"${title}" takes ${wanted(field)}.`;
  if (typeof value === "boolean") return undefined;
  const [size, unit] =
    typeof value === "number"
      ? [value, ""]
      : typeof value === "string"
        ? [Array.from(value).length, " characters"]
        : [value.length, " choices"];
  if (size < min) return `"${title}" takes at least ${min}${unit}.`;
  return size > max ? `"${title}" takes at most ${max}${unit}.` : undefined;
}

export const valueOf = (values: Values, { name }: Field): Value | undefined =>
  Object.hasOwn(values, name) ? values[name] : undefined;

export function flawInValues(fields: readonly Field[], values: Values): string | undefined {
  const names = fields.map(({ name }) => name);
  const unknown = Object.keys(values).find((name) => !names.includes(name));
  if (unknown !== undefined) return `There is no field "${unknown}". There are: ${names.join(", ") || "none"}.`;
  return fields.map((field) => flawInValue(field, valueOf(values, field))).find(Boolean);
}

/** An option by its words, or else by its number in the list. */
function optionFor({ options = [] }: Field, text: string): string | undefined {
  const same = (words: string): boolean => words.toLowerCase() === text.trim().toLowerCase();
  const named =
    options.find(({ value }) => value === text) ?? options.find(({ value, title }) => same(value) || same(title));
  return (named ?? (/^\s*\d+\s*$/.test(text) ? options[Number(text) - 1] : undefined))?.value;
}

/** A lone digit that is no option is a slip and not someone's own words, unless the options are themselves numbers. */
function choiceFor(field: Field, text: string): string | number {
  const isSlip = /^\s*\d\s*$/.test(text) && field.options?.every(({ title }) => !/^\d/.test(title));
  return optionFor(field, text) ?? (isSlip ? Number(text) : text.trim());
}

/** What a person means by this text. One that means nothing for the field is left as it is, for `flawInValue` to name. */
export function readValue(field: Field, text: string): Value | undefined {
  if (text.trim() === "") return field.default;
  if (field.type === "boolean") return YES_OR_NO.get(text.trim().toLowerCase()) ?? text;
  if (field.type === "choice") return choiceFor(field, text);
  if (field.type !== "choices") return field.type === "text" || Number.isNaN(Number(text)) ? text : Number(text);
  const whole = optionFor(field, text);
  const parts = text.split(/^[\d\s,]+$/.test(text) ? /[\s,]+/ : ",").filter((part) => part.trim() !== "");
  return whole === undefined ? (parts.map((part) => choiceFor(field, part)) as string[]) : [whole];
}

/** For one field all the texts are its answer. For several, each is `title=answer` or `name=answer`, or else the next field's. */
export function readValues(fields: readonly Field[], texts: readonly string[]): Values {
  const [only] = fields;
  // An answer to a form without fields is a plain yes.
  if (!only) return {};
  const all = fields.length === 1 ? [texts.join(only.type === "choices" ? "," : " ")] : texts;
  const given = new Map<string, string>();
  for (const text of all) {
    const [, label = "", rest = ""] = /^(.+?)=(.*)$/s.exec(text) ?? [];
    const named =
      fields.find(({ name }) => name === label) ??
      fields.find(({ title }) => title.toLowerCase() === label.toLowerCase());
    const next = fields.find(({ name }) => !given.has(name))?.name ?? text;
    given.set(named?.name ?? next, named ? rest : text);
  }
  const values = new Map<string, Value | undefined>(given);
  for (const field of fields) values.set(field.name, readValue(field, given.get(field.name) ?? ""));
  return Object.fromEntries([...values].filter(([, value]) => value !== undefined)) as Values;
}
