import type { Field, Question } from "../../machines/domain/question.ts";
import { revealed } from "./safe.ts";

export const questionSummary = ({ conversation, depth, text }: Question): string =>
  revealed(`[${conversation} depth ${depth}] ${text}`);

/** What the field takes, in a few words. */
export function hintFor({ type, options = [], open, required, default: preset }: Field): string {
  const numbers = options.length > 1 ? `1-${options.length}` : "1";
  const takes = {
    text: "text",
    number: "a number",
    integer: "a whole number",
    boolean: "yes or no",
    choice: numbers,
    choices: options.length > 0 ? `any of ${numbers}, with commas` : "a list, with commas",
  }[type];
  const otherwise = preset === undefined ? (required ? "" : "; may be empty") : `; default ${String(preset)}`;
  return revealed(`${takes}${open && options.length > 0 ? ", or your own words" : ""}${otherwise}`);
}

export function fieldLines({ title, description, options = [] }: Field): string[] {
  const withMore = (words: string, more: string | undefined): string => revealed(more ? `${words}: ${more}` : words);
  return [
    withMore(title, description),
    ...options.map((option, index) => `  ${index + 1}. ${withMore(option.title, option.description)}`),
  ];
}

export function questionDetails({ fields }: Question): string {
  const named = (field: Field): string => (fields.length > 1 ? `${revealed(field.name)}=` : "");
  return fields.flatMap((field) => [...fieldLines(field), `  (${named(field)}${hintFor(field)})`]).join("\n");
}

/** The answer as a person would say it. */
export function answerInWords({ fields, answer }: Question): string {
  const said = fields.flatMap(({ name, options }) =>
    answer && Object.hasOwn(answer, name)
      ? [answer[name]].flat().map((value) => options?.find((option) => option.value === value)?.title ?? String(value))
      : [],
  );
  return revealed(said.join(", ") || (fields.length === 0 ? "yes" : "nothing"));
}
