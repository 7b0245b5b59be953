import { didYouMean } from "../../api/suggest.ts";
import { invalid, type Path, readJsonc } from "./jsonc.ts";
import { ConfigFile, KEYS } from "./schema.ts";

/** `where` turns the path of a key into the place that the user should look at. */
export function checkConfig(value: unknown, where: (path: Path) => string): ConfigFile {
  const { data, error } = ConfigFile.safeParse(value);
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

export function readConfigFile(file: string): ConfigFile {
  const { value = {}, where } = readJsonc(file);
  return checkConfig(value, where);
}
