import type { ListItem, Nodes } from "mdast";
import { startOf } from "./text-lines.ts";

export interface Checkbox {
  /** Where the mark between the brackets is. */
  readonly start: number;
  readonly end: number;
  readonly ticked: boolean;
}

/**
 * GitHub's boxes hold only a space or an x. Kiro's also hold `-` and `~`, and have a star after them if the task is optional.
 * `[P]` is no box: Spec Kit's notes have an item that begins with it.
 */
export const CHECKBOX = /^\[(?!P\])( *[^\]\r\n]?\uFE0F? *)\](?:\\?\*(?=\s))?(?![([:])/u;

export function checkboxOf(item: ListItem, file: string): Checkbox | undefined {
  const [first] = item.children;
  if (first?.type !== "paragraph" && first?.type !== "heading") return undefined;
  const mark = CHECKBOX.exec(file.slice(startOf(first), startOf(first) + 16))?.[1];
  if (mark === undefined) return undefined;
  const start = startOf(first) + 1;
  return { start, end: start + mark.length, ticked: mark.trim().toLowerCase() === "x" };
}

export function checkboxesIn(node: Nodes, file: string): Checkbox[] {
  const own = node.type === "listItem" ? checkboxOf(node, file) : undefined;
  const nested = "children" in node ? node.children.flatMap((child) => checkboxesIn(child, file)) : [];
  return own ? [own, ...nested] : nested;
}
