import type { z } from "zod";
import { invalid, type Path, readJsonc, readText } from "../../../adapters/files/jsonc.ts";
import { JITLESS } from "../../../adapters/wire/jitless.ts";
import { didYouMean } from "../../api/suggest.ts";
import { ConfigFile, KEYS } from "./schema.ts";

const REMEMBERED = 256;

/** `where` turns the path of a key into the place that the user should look at. */
function check<Value>(schema: z.ZodType<Value>, value: unknown, where: (path: Path) => string): Value {
  const { data, error } = schema.safeParse(value, JITLESS);
  if (!error) return data;
  const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0]!;
  const path = issue.path as Path;
  if (path.at(-2) === "mcpServers" && /^(mcpServers|servers)$/.test(`${path.at(-1)}`))
    throw invalid(where(path), `${path.join(".")}: this is one level too deep. Paste only the servers inside it.`);
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0]!;
    const hint = /^(mcpServers|servers)$/.test(key)
      ? " MCP servers go under agents.NAME.mcpServers."
      : KEYS.includes(key)
        ? " It belongs at another level."
        : didYouMean(key, KEYS);
    throw invalid(where([...path, key]), `unknown key "${[...path, key].join(".")}".${hint}`);
  }
  const { message } = issue.code === "invalid_key" ? issue.issues[0]! : issue;
  throw invalid(where(path), `${path.join(".") || "the config"}: ${message.replace("Invalid input: ", "")}.`);
}

export const validateConfig = (value: unknown, where: (path: Path) => string): ConfigFile =>
  check(ConfigFile, value, where);

/** By content, since a file can be edited twice within one tick of its clock. */
const remembered = new Map<string, { readonly schema: unknown; readonly value: unknown }>();

export function readChecked<Value>(schema: z.ZodType<Value>, file: string, text = readText(file)): Value {
  if (remembered.get(text)?.schema !== schema) {
    const { value = {}, where } = readJsonc(file, text);
    if (remembered.size >= REMEMBERED) remembered.clear();
    remembered.set(text, { schema, value: check(schema, value, where) });
  }
  return remembered.get(text)!.value as Value;
}

export const readConfigFile = (file: string): ConfigFile => readChecked(ConfigFile, file);
