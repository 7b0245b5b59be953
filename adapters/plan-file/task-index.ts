import type { FoundTask } from "./find-tasks.ts";
import { planInvalid } from "./plan-invalid.ts";
import { nameInHeading, nameInItem } from "./task-names.ts";

export interface Named {
  readonly position: number;
  /** The id is that of something nested in the task, as Kiro's 2.1 is in 2. */
  readonly isStep: boolean;
}

/** People write 12 for T012. */
const loosely = (id: string): string => id.toLowerCase().replace(/^t?-?0*(?=\d)/, "");

/** Returns the function that finds a task by an id. */
export function indexTasks(tasks: readonly FoundTask[]): (id: string) => Named | undefined {
  const exact = new Map<string, Named>();
  const loose = new Map<string, Named | undefined>();
  tasks.forEach(({ id, line }, position) => {
    const twin = tasks[exact.get(id)?.position ?? -1];
    if (twin)
      throw planInvalid(
        `The tasks on lines ${twin.line} and ${line} both have the id ${id}. Begin each with an id of its own, such as T012 or 1.2.`,
      );
    exact.set(id, { position, isStep: false });
    loose.set(loosely(id), loose.has(loosely(id)) ? undefined : exact.get(id));
  });
  const steps = new Map<string, Named>();
  tasks.forEach(({ lines }, position) => {
    for (const { words } of lines.slice(1)) {
      const id = nameInItem(words).id ?? nameInHeading(words).id;
      if (id !== undefined && !/^\d+$/.test(id) && !steps.has(id)) steps.set(id, { position, isStep: true });
    }
  });
  return (id) => exact.get(id) ?? loose.get(loosely(id)) ?? steps.get(id);
}
