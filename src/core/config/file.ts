import { RARELY } from "../../../adapters/wire/rarely.ts";
import { didYouMean } from "../../api/suggest.ts";
import { invalid, type Path, readJsonc, readText } from "./jsonc.ts";
import { ConfigFile, KEYS } from "./schema.ts";

const REMEMBERED = 16;

/** `where` turns the path of a key into the place that the user should look at. */
export function checkConfig(value: unknown, where: (path: Path) => string): ConfigFile {
  const { data, error } = ConfigFile.safeParse(value, RARELY);
  if (data) return data;
  const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0]!;
  const path = issue.path as Path;
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0]!;
    const hint = KEYS.includes(key) ? " It belongs at another level." : didYouMean(key, KEYS);
    throw invalid(where([...path, key]), `unknown key "${[...path, key].join(".")}".${hint}`);
  }
  const { message } = issue.code === "invalid_key" ? issue.issues[0]! : issue;
  throw invalid(where(path), `${path.join(".") || "the config"}: ${message.replace("Invalid input: ", "")}.`);
}

/** By content, since a file can be edited twice within one tick of its clock. */
const checked = new Map<string, ConfigFile>();

export function readConfigFile(file: string): ConfigFile {
  const text = readText(file);
  if (!checked.has(text)) {
    const { value = {}, where } = readJsonc(file, text);
    if (checked.size >= REMEMBERED) checked.clear();
    checked.set(text, checkConfig(value, where));
  }
  return checked.get(text)!;
}
