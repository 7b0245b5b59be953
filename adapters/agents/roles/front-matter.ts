import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { messageOf } from "../../../machines/domain/failure.ts";
import { isRecord } from "../../wire/message.ts";

/** Loaded late, so that a user who has no roles does not wait for it. */
const parse = (text: string): unknown =>
  (createRequire(import.meta.filename)("yaml") as typeof Yaml).parse(text, { logLevel: "error" });

function parseField(key: string, text: string): unknown {
  try {
    const parsed = parse(text);
    return isRecord(parsed) ? parsed[key] : undefined;
  } catch (error) {
    if (key === "description") return text.slice(`${key}:`.length);
    throw new Error(`${key}: ${messageOf(error).split(/ at line|\n/)[0]}`);
  }
}

/** Claude Code itself writes descriptions that are not YAML, with colons and examples in them, and reads those. */
function parseFieldByField(matter: string, keys: readonly string[]): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const text of matter.split(new RegExp(`^(?=(?:${keys.join("|")}) *:)`, "m"))) {
    const key = keys.find((one) => new RegExp(`^${one} *:`).test(text));
    if (key === undefined) continue;
    if (key in fields) throw new Error(`${key}: appears twice`);
    fields[key] = parseField(key, text);
  }
  return fields;
}

/** Undefined if there is none. `keys` are those that must be found even among lines that are not YAML. */
export function readFrontMatter(
  text: string,
  keys: readonly string[],
): { readonly fields: Record<string, unknown>; readonly body: string } | undefined {
  const file = text.replace(/\r\n?/g, "\n").trimStart();
  if (!/^---[ \t]*\n/.test(file)) return undefined;
  const [whole, matter = ""] = /^---[ \t]*\n([^]*?)^---[ \t]*$/m.exec(file) ?? [];
  if (whole === undefined) throw new Error("the front matter has no closing ---");
  const body = file.slice(whole.length).trim();
  try {
    const fields = parse(matter);
    return isRecord(fields) ? { fields, body } : undefined;
  } catch {
    return { fields: parseFieldByField(matter, keys), body };
  }
}
