import type { Command, Redirection, SyntaxNode, Word } from "unbash";
import { nodesOf } from "./shell.ts";

const JOINING = ["Script", "Statement", "AndOr", "Pipeline"];
const PLAIN_PARTS = ["Word", "Literal", "SingleQuoted", "DoubleQuoted", "Glob", "Redirect", "FileDescriptor"];
const MAX_COMMANDS = 64;

/** Its words are as they will be run, but for globs and a leading `~`. */
export type SimpleCommand = readonly [program: Word, ...args: Word[]];

function isHarmless(redirection: Redirection): boolean {
  if (redirection.type !== "Redirect") return false;
  const { operator, target } = redirection;
  return operator === ">&" ? target?.text === "1" || target?.text === "2" : target?.text === "/dev/null";
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === "Statement") return !node.background;
  if (node.type === "Command") return node.name !== undefined && node.redirects.every(isHarmless);
  return JOINING.includes(node.type) || PLAIN_PARTS.includes(node.type);
}

/** The parser passes over the bracket in `ls ( a`, where a shell would not. */
function hasStrayBracket(source: string, nodes: readonly SyntaxNode[]): boolean {
  const count = (text: string): number => text.split("(").length - 1;
  const words = nodes.filter(({ type }) => type === "Word");
  return count(source) !== count(words.map(({ pos, end }) => source.slice(pos, end)).join(""));
}

/**
 * The commands of a script that only joins them with `;`, `&&`, `||` and `|`. Undefined if it does anything more, such as
 * to substitute, assign or write to a file.
 */
export function simpleCommandsOf(source: string): SimpleCommand[] | undefined {
  const nodes = nodesOf(source);
  if (!nodes?.every(isPlain) || hasStrayBracket(source, nodes)) return undefined;
  const commands = nodes.filter((node): node is Command => node.type === "Command");
  if (commands.length === 0 || commands.length > MAX_COMMANDS) return undefined;
  return commands.map(({ name, args }) => [name!, ...(args as Word[])]);
}

export const valuesOf = (words: readonly Word[]): string[] => words.map(({ value }) => value);

export const hasGlob = ({ parts }: Word): boolean => parts?.some(({ type }) => type === "Glob") ?? false;
