import type { Heading, ListItem, RootContent } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { type Checkbox, checkboxesIn, checkboxOf } from "./checkboxes.ts";
import { headingIdOf } from "./task-names.ts";
import { endOf, startOf, type TextLine, textLinesOf } from "./text-lines.ts";

/** The part of a file that is one task. */
export interface TaskBlock {
  readonly head: Heading | ListItem;
  readonly nodes: RootContent[];
  /** The same for tasks under one heading. */
  readonly section: number;
}

const FRONT_MATTER = /^---[ \t]*(?:\r\n?|\n)[\w-]+:[^]*?[\r\n]---[ \t]*(?=[\r\n]|$)/;

/** Markdown would find lists and headings in YAML. Blanks keep every position. */
export function topLevelNodesOf(file: string): RootContent[] {
  return fromMarkdown(file.replace(FRONT_MATTER, (matter) => matter.replace(/[^\r\n]/g, " "))).children;
}

function blocksUnderHeadings(nodes: readonly RootContent[], file: string): TaskBlock[] {
  const blocks: TaskBlock[] = [];
  let open: { readonly id: string; readonly depth: number } | undefined;
  let section = 0;
  for (const node of nodes) {
    if (node.type === "heading") {
      const id = headingIdOf(textLinesOf(node, file)[0]?.words ?? "");
      const isPart = open && node.depth > open.depth && (id === undefined || id.startsWith(`${open.id}.`));
      if (!isPart) {
        open = id === undefined ? undefined : { id, depth: node.depth };
        if (open) blocks.push({ head: node, nodes: [], section });
        else section++;
      }
    }
    if (open) blocks.at(-1)?.nodes.push(node);
  }
  return blocks;
}

const columnOf = (node: RootContent): number => node.position?.start.column ?? 1;

function blocksOfItems(nodes: readonly RootContent[]): (TaskBlock & { readonly head: ListItem })[] {
  const blocks: (TaskBlock & { readonly head: ListItem })[] = [];
  let open: TaskBlock | undefined;
  let section = 0;
  for (const node of nodes.flatMap((node): RootContent[] => (node.type === "list" ? node.children : [node]))) {
    if (node.type === "heading") section++;
    // Under `1.` Markdown asks for three spaces, and people type two.
    if (open && columnOf(node) >= columnOf(open.head) + 2) open.nodes.push(node);
    else if (node.type !== "listItem") open = undefined;
    else {
      blocks.push({ head: node, nodes: [node], section });
      open = blocks.at(-1);
    }
  }
  return blocks;
}

export function taskBlocksOf(nodes: readonly RootContent[], file: string): TaskBlock[] {
  const underHeadings = blocksUnderHeadings(nodes, file);
  if (underHeadings.length > 0) return underHeadings;
  const items = blocksOfItems(nodes);
  const withCheckbox = items.filter(({ head }) => checkboxOf(head, file));
  // An editor leaves an empty item at the end of a list.
  return (withCheckbox.length > 0 ? withCheckbox : items).filter(
    (block) => !/^\S+\s*(\[.?\])?\s*$/.test(file.slice(...rangeOf(block))),
  );
}

export function rangeOf({ head, nodes }: TaskBlock): [start: number, end: number] {
  return [startOf(head), endOf(nodes.at(-1) ?? head)];
}

export function linesOf({ nodes }: TaskBlock, file: string): TextLine[] {
  return nodes.flatMap((node) => textLinesOf(node, file));
}

/** Those that say whether the task is done: its own, or else its steps'. */
export function decidingCheckboxesOf({ head, nodes }: TaskBlock, file: string): Checkbox[] {
  const own = head.type === "listItem" ? checkboxOf(head, file) : undefined;
  return own ? [own] : nodes.flatMap((node) => checkboxesIn(node, file));
}
