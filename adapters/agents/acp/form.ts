// An agent's form is a flat JSON Schema. That has no choice which also takes one's own words, so agents send two properties.
import { z } from "zod";
import { type Field, type Value, valueOf, type Values } from "../../../machines/domain/question.ts";
import { lenient } from "../lenient.ts";
import type { Quirks } from "../presets/preset.ts";

const optional = <Type extends z.ZodType>(type: Type) => lenient(type).transform((value) => value ?? undefined);
const [text, number] = [optional(z.string()), optional(z.number())];
const Option = z.object({ const: z.string(), title: text, description: text });
const choices = {
  enum: optional(z.array(z.string())),
  oneOf: optional(z.array(Option)),
  anyOf: optional(z.array(Option)),
};

const Property = z.object({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  title: text,
  description: text,
  ...choices,
  enumNames: optional(z.array(z.string())),
  items: optional(z.object(choices)),
  minimum: number,
  maximum: number,
  minLength: number,
  maxLength: number,
  minItems: number,
  maxItems: number,
  pattern: text,
  format: text,
  default: optional(z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])),
  _meta: z.unknown().optional(),
});

export const FormAsked = z.object({
  sessionId: text,
  mode: z.literal("form").optional(),
  message: z.string(),
  requestedSchema: z.object({
    properties: z.record(z.string(), Property).default({}),
    required: optional(z.array(z.string())),
  }),
});
export type FormAsked = z.output<typeof FormAsked>;

function fieldOf(name: string, property: z.output<typeof Property>, required: boolean): Field {
  const { type, title, description, items, enumNames, pattern, format } = property;
  const { enum: values, oneOf, anyOf } = items ?? property;
  const options =
    (oneOf ?? anyOf)?.map(({ const: value, title: shown, description: more }) => ({
      value,
      title: shown || value,
      description: more,
    })) ?? values?.map((value, index) => ({ value, title: enumNames?.[index] ?? value }));
  return {
    name,
    title: title || name,
    description,
    type: type === "array" ? "choices" : type === "string" ? (options ? "choice" : "text") : type,
    required,
    options,
    ...(type === "array" && !options && { open: true }),
    min: property.minimum ?? property.minLength ?? property.minItems,
    max: property.maximum ?? property.maxLength ?? property.maxItems,
    pattern,
    format,
    default: property.default,
  };
}

/** The fields of an agent's form, and what turns their values back into that form's. */
export function readForm(
  { properties, required = [] }: FormAsked["requestedSchema"],
  ownWordsFor: Quirks["ownWordsFor"],
): { readonly fields: Field[]; readonly contentOf: (values: Values) => object } {
  const all = Object.entries(properties).map(([name, property]) => fieldOf(name, property, required.includes(name)));
  const companions = new Map<string, string>();
  for (const { name } of all) {
    const choice = ownWordsFor?.(name, properties[name]!._meta);
    if (all.some((field) => field.name === choice && field.options)) companions.set(choice!, name);
  }
  const fields = all
    .filter(({ name }) => !companions.values().some((companion) => companion === name))
    .map((field) => (companions.has(field.name) ? { ...field, open: true } : field));

  function entriesFor(field: Field, value: Value | undefined): [string, Value][] {
    const [{ name, type, options }, companion] = [field, companions.get(field.name)];
    if (value === undefined || companion === undefined) return value === undefined ? [] : [[name, value]];
    const { offered = [], own } = Object.groupBy([value].flat() as string[], (item) =>
      options!.some((option) => option.value === item) ? "offered" : "own",
    );
    const chosen: [string, Value][] = offered.length === 0 ? [] : [[name, type === "choices" ? offered : offered[0]!]];
    return own ? [...chosen, [companion, own.join(", ")]] : chosen;
  }
  const contentOf = (values: Values): object =>
    Object.fromEntries(fields.flatMap((field) => entriesFor(field, valueOf(values, field))));
  return { fields, contentOf };
}
