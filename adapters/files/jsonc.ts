import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { decodeText } from "./decode-text.ts";
import { readBoundedFile, type ReadOptions } from "./read-file.ts";

/** Far from what overflows the stack, with room for a receipt around the deepest value that the journal stores. */
const MAX_NESTING = 512;
const SYNTAX = { allowTrailingComma: true, allowEmptyContent: true };

export type Path = (string | number)[];

export function invalid(where: string, problem: string): AgentctlError {
  return new AgentctlError("config.invalid", `${where}: ${problem}`);
}

export function readText(file: string, options?: ReadOptions): string {
  const text = decodeText(readBoundedFile(file, options));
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

/** The parser does the counting, since after a syntax error its depth is not that of the brackets. */
function refuseDeepNesting(text: string, at: (offset: number) => string): void {
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > MAX_NESTING) throw invalid(at(offset), `this is nested more than ${MAX_NESTING} levels deep.`);
  };
  const leave = (): number => depth--;
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave }, SYNTAX);
}

/**
 * JSON as people write it. `where` turns the path of a key into `file:line`.
 * Only the CLI may leave `text` out: the file can then be a pipe, as in `--schema <(…)`.
 */
export function readJsonc(
  file: string,
  text = readText(file, { allowStreams: true }),
): { readonly value: unknown; readonly where: (path: Path) => string } {
  const at = (offset = 0): string => `${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  refuseDeepNesting(text, at);
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, SYNTAX);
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
