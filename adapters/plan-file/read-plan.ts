// This brings the Markdown parser with it, so load it with `import()`.
import type { RootContent } from "mdast";
import { findTasks, type FoundTask } from "./find-tasks.ts";
import { planInvalid } from "./plan-invalid.ts";
import { topLevelNodesOf } from "./task-blocks.ts";
import { orderTasks } from "./task-order.ts";
import { settingsIn } from "./task-settings.ts";
import { textLinesOf } from "./text-lines.ts";

export interface PlannedTask {
  readonly id: string;
  /** One line of plain text, without the id, `[P]` or `(after …)`. */
  readonly title: string;
  /** The task's Markdown, with all that is nested. */
  readonly text: string;
  readonly line: number;
  readonly done: boolean;
  /** Ids. Those that they imply are left out, but never one that only a ticked task implies. */
  readonly after: readonly string[];
  readonly agent?: string;
  readonly check?: string;
}

export interface PlanFile {
  /** What is outside the tasks. */
  readonly prose: string;
  readonly tasks: readonly PlannedTask[];
}

export const MAX_TASKS = 5000;

const LOOKS_LIKE_A_TASK = /^(?:[-*+•–—]|\d+[.)])?\s*\[[ xX]\]\s/;

/** Such a line would silently become prose, or a part of the task above it. */
function refuseMistypedTask(nodes: readonly RootContent[], file: string): void {
  const written = file.split("\n");
  const mistyped = nodes
    .flatMap((node) => textLinesOf(node, file))
    .find(({ number, source }) => LOOKS_LIKE_A_TASK.test(source) && source === written[number - 1]?.trimEnd());
  if (mistyped)
    throw planInvalid(
      `Line ${mistyped.number} has a checkbox, but Markdown does not take it for an item of a list. Begin it with "- [ ] ", with ordinary spaces.`,
    );
}

function proseOutside(tasks: readonly FoundTask[], file: string): string {
  const starts = [0, ...tasks.map(({ range }) => range[1])];
  return starts
    .map((start, index) => file.slice(start, tasks[index]?.range[0]).trim())
    .filter((part) => part !== "")
    .join("\n\n");
}

export function readPlan(text: string, options: { anyOrder: boolean }): PlanFile {
  const file = text.replace(/^\uFEFF+/, "").replace(/\r\n?/g, "\n");
  const nodes = topLevelNodesOf(file);
  const found = findTasks(nodes, file);
  if (!found[0]?.isHeading) refuseMistypedTask(nodes, file);
  if (found.length === 0)
    throw planInvalid(
      'The plan has no task. Write each as "- [ ] What to do", or under a heading "Task 1: What to do", outside code blocks and comments.',
    );
  if (found.length > MAX_TASKS)
    throw planInvalid(
      `The plan has ${found.length} tasks, and the limit is ${MAX_TASKS}. Split the file at line ${found[MAX_TASKS]?.line} or before.`,
    );
  const order = orderTasks(found, options.anyOrder);
  const tasks = found.map(({ id, title, range, line, done, lines }, position) => ({
    id,
    title,
    text: file.slice(...range).trimEnd(),
    line,
    done,
    after: order[position] ?? [],
    ...(done ? {} : settingsIn(lines.slice(1))),
  }));
  return { prose: proseOutside(found, file), tasks };
}
