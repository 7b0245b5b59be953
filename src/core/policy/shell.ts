import { basename } from "node:path";
import { forEachChild, parse, type SyntaxNode } from "unbash";

const PLAIN_PARTS = ["Word", "Literal", "SingleQuoted", "DoubleQuoted"];
/** These run the command that follows their own options. */
export const WRAPPERS = [
  "builtin",
  "command",
  "doas",
  "env",
  "exec",
  "find",
  "nice",
  "nohup",
  "setsid",
  "stdbuf",
  "sudo",
  "time",
  "timeout",
  "xargs",
];
/** These run their arguments as a script. */
export const SHELLS = ["bash", "dash", "eval", "fish", "ksh", "sh", "zsh"];

/** Scripts within scripts multiply. */
const MAX_SCRIPTS = 200;

function descendants(node: SyntaxNode, found: SyntaxNode[] = []): SyntaxNode[] {
  forEachChild(node, (child) => {
    found.push(child);
    descendants(child, found);
  });
  return found;
}

/** Every node of the script, or undefined if any of it does not parse. */
export function nodesOf(source: string): SyntaxNode[] | undefined {
  try {
    const script = parse(source);
    const nodes = descendants(script, [script]);
    return nodes.some((node) => "errors" in node && node.errors?.length) ? undefined : nodes;
  } catch {
    return undefined;
  }
}

function wordsOf(node: SyntaxNode): string[] {
  if (node.type !== "Command" || !node.name) return [];
  return [node.name.value, ...node.args.map((word) => (word.type === "Word" ? word.value : word.text))];
}

/** The words of a rule's `match`, or undefined if it is more than the plain words of one command. */
export function leadingWords(match: string): string[] | undefined {
  const [, statement, command, ...rest] = nodesOf(match) ?? [];
  const simple = statement?.type === "Statement" && !statement.background && command?.type === "Command";
  return simple && rest.every(({ type }) => PLAIN_PARTS.includes(type)) ? wordsOf(command) : undefined;
}

export function beginsWith(words: readonly string[], lead: readonly string[]): boolean {
  return lead.every((word, index) => words[index] === word);
}

/** For deny rules: the script runs such a command somewhere, or is too broken or too involved to tell. */
export function mayRun(source: string, isIt: (words: readonly string[]) => boolean): boolean {
  let scripts = 0;
  const inScript = (script: string): boolean =>
    ++scripts > MAX_SCRIPTS || (nodesOf(script)?.some((node) => runs(wordsOf(node))) ?? true);

  function runs([first, ...args]: readonly string[], unwrap = true): boolean {
    if (first === undefined) return false;
    const program = basename(first);
    if (isIt([first, ...args]) || isIt([program, ...args])) return true;
    if (SHELLS.includes(program)) return (program === "eval" ? [args.join(" ")] : args).some(inScript);
    return unwrap && WRAPPERS.includes(program) && args.some((_, index) => runs(args.slice(index, index + 64), false));
  }
  return inScript(source);
}
