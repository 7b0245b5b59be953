import { dependenciesIn } from "./dependencies.ts";
import type { FoundTask } from "./find-tasks.ts";
import { planInvalid } from "./plan-invalid.ts";
import { indexTasks } from "./task-index.ts";

interface OrderedTask {
  readonly task: FoundTask;
  readonly after: Set<OrderedTask>;
  /** It waits for something that we could not read, so only the file's order is safe for it. */
  unsure: boolean;
}

/** Between two groups of [P] tasks, each of one waits for each of the other. Past this many pairs, one task goes between them. */
const MAX_PAIRS_BETWEEN_GROUPS = 10_000;
const MAX_WRITTEN_DEPENDENCIES = 500_000;

function addWrittenDependencies(all: readonly OrderedTask[], anyOrder: boolean): void {
  const find = indexTasks(all.map(({ task }) => task));
  let count = 0;
  for (const ordered of all.filter(({ task }) => !task.done)) {
    for (const { line, said, readable, references } of dependenciesIn(ordered.task.lines)) {
      if (!readable && anyOrder)
        throw planInvalid(
          `Line ${line} does not say which tasks to wait for: "${said}". Name their ids, as in "(after 2, 3)", or reword it, or leave out --any-order.`,
        );
      ordered.unsure ||= !readable;
      for (const { from, to = from } of references) {
        const [first, last] = [find(from), find(to)];
        if (!first || !last) {
          if (!readable) continue;
          throw planInvalid(
            `Line ${line} waits for ${first ? to : from}, and no task has that id. Correct "${said}", or take it out.`,
          );
        }
        const named = all.slice(Math.min(first.position, last.position), Math.max(first.position, last.position) + 1);
        const mayNameItself = first.isStep || from !== to || !readable;
        for (const other of named) if (other !== ordered || !mayNameItself) ordered.after.add(other);
        count += named.length;
        if (count > MAX_WRITTEN_DEPENDENCIES)
          throw planInvalid(`By line ${line} the tasks name ${count} dependencies, which is too many. Split the file.`);
      }
    }
  }
}

function groupsThatRunTogether(all: readonly OrderedTask[]): OrderedTask[][] {
  const groups: OrderedTask[][] = [];
  all.forEach((ordered, position) => {
    const { task, unsure } = ordered;
    const before = all[position - 1]?.task;
    if (task.parallel && !unsure && before?.parallel && before.section === task.section) groups.at(-1)?.push(ordered);
    else groups.push([ordered]);
  });
  return groups;
}

/** A ticked task holds nothing up, so it is left out, and its neighbours wait for each other. */
function addOrderOfFile(all: readonly OrderedTask[]): void {
  let before: readonly OrderedTask[] = [];
  for (const group of groupsThatRunTogether(all)) {
    const open = group.filter(({ task }) => !task.done);
    const isLarge = before.length * open.length > MAX_PAIRS_BETWEEN_GROUPS;
    const between = isLarge ? open.find(({ after }) => after.size === 0) : undefined;
    for (const ordered of open)
      for (const other of between && between !== ordered ? [between] : before) ordered.after.add(other);
    if (open.length > 0) before = open;
  }
}

/** Without recursion, since a chain may be thousands of tasks long. */
function findCircle(all: readonly OrderedTask[]): OrderedTask[] | undefined {
  const states = new Map<OrderedTask, "on the path" | "clear">();
  for (const root of all) {
    const path = [{ ordered: root, rest: root.after.values() }];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.rest.next().value;
      states.set(top.ordered, next ? "on the path" : "clear");
      if (!next) path.pop();
      else if (!states.has(next)) path.push({ ordered: next, rest: next.after.values() });
      else if (states.get(next) === "on the path")
        return path.slice(path.findIndex(({ ordered }) => ordered === next)).map(({ ordered }) => ordered);
    }
  }
  return undefined;
}

function refuseCircle(all: readonly OrderedTask[], wayOut: string): void {
  const names = findCircle(all)?.map(({ task }) => `${task.id} (line ${task.line})`);
  if (!names) return;
  const shown = names.length > 8 ? [...names.slice(0, 4), `${names.length - 6} more`, ...names.slice(-2)] : names;
  throw planInvalid(`Tasks wait in a circle: ${[...shown, names[0]].join(", which waits for ")}. ${wayOut}`);
}

/** For each task, the ids that it waits for, in the file's order. A ticked task waits for none. */
export function orderTasks(tasks: readonly FoundTask[], anyOrder: boolean): string[][] {
  const all = tasks.map((task): OrderedTask => ({ task, after: new Set(), unsure: false }));
  addWrittenDependencies(all, anyOrder);
  refuseCircle(all, "Take out one of these dependencies.");
  if (!anyOrder) {
    addOrderOfFile(all);
    refuseCircle(all, "A task waits for the one before it, so move it below those that it needs, or use --any-order.");
  }
  return all.map(({ after }) => [...after].sort((a, b) => a.task.line - b.task.line).map(({ task }) => task.id));
}
