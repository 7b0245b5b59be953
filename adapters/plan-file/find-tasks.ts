import type { RootContent } from "mdast";
import type { Checkbox } from "./checkboxes.ts";
import { decidingCheckboxesOf, linesOf, rangeOf, taskBlocksOf } from "./task-blocks.ts";
import { nameInHeading, nameInItem } from "./task-names.ts";
import { lineOf, type TextLine } from "./text-lines.ts";

export interface FoundTask {
  readonly id: string;
  readonly title: string;
  readonly line: number;
  readonly isHeading: boolean;
  readonly range: readonly [start: number, end: number];
  readonly lines: readonly TextLine[];
  readonly checkboxes: readonly Checkbox[];
  readonly done: boolean;
  readonly parallel: boolean;
  readonly section: number;
}

/** Finds the tasks and refuses nothing, so that a box can be ticked in a file that has since gained a flaw. */
export function findTasks(nodes: readonly RootContent[], file: string): FoundTask[] {
  const blocks = taskBlocksOf(nodes, file);
  const listNumbers = blocks.map((block) => /^\d+/.exec(file.slice(...rangeOf(block)))?.[0]);
  // A list may be numbered 1, 1, 1, or begin again under each heading.
  const numbersAreIds = !listNumbers.includes(undefined) && new Set(listNumbers).size === blocks.length;
  return blocks.map((block, index) => {
    const lines = linesOf(block, file);
    const name = (block.head.type === "heading" ? nameInHeading : nameInItem)(lines[0]?.words ?? "");
    const id = name.id ?? (numbersAreIds ? listNumbers[index] : undefined) ?? String(index + 1);
    const checkboxes = decidingCheckboxesOf(block, file);
    return {
      id,
      title: name.title || `Task ${id}`,
      line: lineOf(block.head),
      isHeading: block.head.type === "heading",
      range: rangeOf(block),
      lines,
      checkboxes,
      done: checkboxes.length > 0 && checkboxes.every(({ ticked }) => ticked),
      parallel: name.parallel,
      section: block.section,
    };
  });
}
