// A question as the form of an editor or an MCP host. Neither has a choice that also takes one's own words, so such a
// field becomes two.
import { isRecord } from "../../adapters/wire/message.ts";
import type { Field, Question, Reply, Values } from "../../machines/domain/question.ts";
import { labelOf } from "../text/label.ts";
import { revealed } from "../text/safe.ts";

const ownWordsOf = ({ name }: Field): string => `${name}_in_own_words`;

/** `titled` is for a client that knows options with titles, and lists. MCP's oldest revision has neither. */
function propertyOf(field: Field, titled: boolean): object {
  const { type, title, description, options = [], min, max, pattern, format } = field;
  const common = { title, description, default: field.default };
  const offered = options.map((option) => ({ const: option.value, title: option.title }));
  if (type === "text") return { ...common, type: "string", minLength: min, maxLength: max, pattern, format };
  if (type !== "choice" && type !== "choices") return { ...common, type, minimum: min, maximum: max };
  if (type === "choices" && titled && offered.length > 0)
    return { ...common, type: "array", items: { anyOf: offered }, minItems: min, maxItems: max };
  const plain = { title, description, type: "string" };
  if (offered.length === 0) return plain;
  return titled ? { ...common, ...plain, oneOf: offered } : { ...plain, enum: options.map(({ value }) => value) };
}

/** `problem` is what was wrong with the last answer. */
export function formFor(question: Question, { titled = true, problem = "" } = {}): object {
  const { text, fields } = question;
  const properties = fields.flatMap((field) => [
    [field.name, propertyOf(field, titled)],
    ...(field.open && field.options ? [[ownWordsOf(field), { type: "string", title: "Or in your own words" }]] : []),
  ]);
  return {
    message: revealed(`${labelOf(question)} ${text}\n${problem}`.trim()),
    requestedSchema: {
      type: "object",
      properties: Object.fromEntries(properties),
      required: fields.filter(({ required, open }) => required && !open).map(({ name }) => name),
    },
  };
}

/** Anything but an accepted form declines. Whether its values fit is for the core to say. */
export function replyIn({ fields }: Question, response: unknown): Reply {
  if (!isRecord(response) || response.action !== "accept") return null;
  const content = new Map(Object.entries(isRecord(response.content) ? response.content : {}));
  const values = fields.flatMap((field) => {
    const given = [content.get(field.name), content.get(ownWordsOf(field))].filter(
      (value) => value != null && value !== "",
    );
    return given.length === 0 ? [] : [[field.name, field.type === "choices" ? given.flat() : given.at(-1)]];
  });
  return Object.fromEntries(values) as Values;
}
