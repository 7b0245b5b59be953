import type { Nodes } from "mdast";

/** A line of a paragraph or a heading. Code blocks and comments have none. */
export interface TextLine {
  readonly number: number;
  /** As written, without its indentation and its bullet. */
  readonly source: string;
  /** Without Markdown's marks. What stands in a code span is masked, so that it says nothing to us. */
  readonly words: string;
  /** How many list items it is in. */
  readonly depth: number;
}

const MEANINGFUL = "([:";
/** Unicode sets these aside for a program's own use. */
const MASKS = "\uFDD0\uFDD1\uFDD2";

export function unmasked(words: string): string {
  return words.replace(/[\uFDD0-\uFDD2]/g, (mask) => MEANINGFUL.charAt(MASKS.indexOf(mask)));
}

export const startOf = (node: Nodes): number => node.position?.start.offset ?? 0;
export const endOf = (node: Nodes): number => node.position?.end.offset ?? 0;
export const lineOf = (node: Nodes): number => node.position?.start.line ?? 1;

/** Markdown sees emphasis in `src/__init__.py` and between two globs. */
function isInsideAPath(node: Nodes, file: string): boolean {
  return /[\w/.]/.test(file.charAt(startOf(node) - 1)) || /^(\/|\.\w)/.test(file.slice(endOf(node), endOf(node) + 2));
}

function wordsOf(node: Nodes, file: string): string {
  if (node.type === "break") return "\n";
  if (node.type === "inlineCode") return node.value.replace(/[([:]/g, (sign) => MASKS.charAt(MEANINGFUL.indexOf(sign)));
  if (node.type === "html" && node.value.startsWith("<!--")) return node.value.replace(/[^\r\n]/g, "");
  if ((node.type === "strong" || node.type === "emphasis") && isInsideAPath(node, file))
    return file.slice(startOf(node), endOf(node));
  if ("value" in node) return node.value;
  if ("alt" in node) return node.alt ?? "";
  return "children" in node ? node.children.map((child) => wordsOf(child, file)).join("") : "";
}

const LINE_END = /\r\n?|\n/;

export function textLinesOf(node: Nodes, file: string, depth = 0): TextLine[] {
  if (node.type !== "paragraph" && node.type !== "heading") {
    const inner = node.type === "listItem" ? depth + 1 : depth;
    return "children" in node ? node.children.flatMap((child) => textLinesOf(child, file, inner)) : [];
  }
  const sources = file.slice(startOf(node), endOf(node)).split(LINE_END);
  return wordsOf(node, file)
    .split(LINE_END)
    .map((words, index) => ({
      number: lineOf(node) + index,
      // A line with no words is inside a comment.
      source: words.trim() === "" ? "" : (sources[index] ?? "").trim(),
      words: words.replace(/[\s\p{Cc}]+/gu, " ").trim(),
      depth,
    }));
}
