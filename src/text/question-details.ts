import { type Field, gistOf, type Question, valueOf } from "../../machines/domain/question.ts";
import { labelOf } from "./label.ts";
import { revealed } from "./safe.ts";

export const questionSummary = (question: Question): string => revealed(`${labelOf(question)} ${gistOf(question)}`);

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

export const questionDetails = ({ fields }: Question): string =>
  fields.flatMap((field) => [...fieldLines(field), `  (${hintFor(field)})`]).join("\n");

/** The answer as a person would say it. */
export function answerInWords({ fields, answer }: Question): string {
  const said = fields.flatMap((field) => {
    const titleOf = (value: unknown): string =>
      field.options?.find((option) => option.value === value)?.title ?? String(value);
    const words = [(answer && valueOf(answer, field)) ?? []].flat().map(titleOf).join(", ");
    return words === "" ? [] : fields.length > 1 ? `${field.title}: ${words}` : words;
  });
  return revealed(said.join("; ") || (fields.length === 0 ? "yes" : "nothing"));
}
