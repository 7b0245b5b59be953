import { readFileSync, statSync } from "node:fs";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { decodeText } from "./decode-text.ts";

export type Path = (string | number)[];

export function invalid(where: string, problem: string): AgentctlError {
  return new AgentctlError("config.invalid", `${where}: ${problem}`);
}

export function readText(file: string): string {
  let bytes: Buffer | undefined;
  try {
    if (statSync(file).size <= MAX_BYTES.config) bytes = readFileSync(file);
  } catch (error) {
    throw invalid(file, `cannot be read (${messageOf(error)}).`);
  }
  if (!bytes) throw new AgentctlError("limit.size", `${file} is larger than 1 MiB, the limit for such a file.`);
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

/** JSON as people write it. `where` turns the path of a key into `file:line`. */
export function readJsonc(
  file: string,
  text = readText(file),
): { readonly value: unknown; readonly where: (path: Path) => string } {
  const at = (offset = 0): string => `${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const problem = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw invalid(at(errors[0].offset), `this is not valid JSON (${problem}).`);
  }
  if (!root) return { value: undefined, where: () => file };
  const repeated = repeatedKey(root);
  if (repeated) throw invalid(at(repeated.offset), `the key "${repeated.value}" appears twice. Keep one.`);

  const nearest = (path: Path): Node => findNodeAtLocation(root, path) ?? nearest(path.slice(0, -1));
  return { value: getNodeValue(root), where: (path) => at(nearest(path).offset) };
}
