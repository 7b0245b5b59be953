import { readFileSync, statSync } from "node:fs";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { AgentctlError, messageOf } from "../../../machines/failure.ts";
import { MAX_BYTES } from "../../../machines/vocabulary.ts";
import { didYouMean } from "../../api/suggest.ts";
import { decodeText } from "../../api/text-file.ts";
import { ConfigFile, KEYS } from "./schema.ts";

type Path = (string | number)[];

function invalid(where: string, problem: string): AgentctlError {
  return new AgentctlError("config.invalid", `${where}: ${problem}`);
}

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

function readText(file: string): string {
  let bytes: Buffer | undefined;
  try {
    if (statSync(file).size <= MAX_BYTES.config) bytes = readFileSync(file);
  } catch (error) {
    throw invalid(file, `cannot be read (${messageOf(error)}).`);
  }
  if (!bytes) throw new AgentctlError("limit.size", `${file} is larger than 1 MiB, the limit for a config file.`);
  const text = decodeText(bytes);
  if (text === undefined) throw invalid(file, "is neither UTF-8 nor UTF-16. Save it as UTF-8.");
  return text;
}

/** JSON lets the last of two equal keys win, which could silently drop a list of deny rules. */
function repeatedKey(node: Node): Node | undefined {
  const children = node.children ?? [];
  const seen = new Set<unknown>();
  const keys = node.type === "object" ? children.map((property) => property.children![0]!) : [];
  return keys.find((key) => seen.size === seen.add(key.value).size) ?? children.map(repeatedKey).find(Boolean);
}

export function readConfigFile(file: string): ConfigFile {
  const text = readText(file);
  const at = (offset = 0): string => `${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const problem = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw invalid(at(errors[0].offset), `this is not valid JSON (${problem}).`);
  }
  if (!root) return {};
  const repeated = repeatedKey(root);
  if (repeated) throw invalid(at(repeated.offset), `the key "${repeated.value}" appears twice. Keep one.`);

  const nearest = (path: Path): Node => findNodeAtLocation(root, path) ?? nearest(path.slice(0, -1));
  return checkConfig(getNodeValue(root), (path) => at(nearest(path).offset));
}
