// A plan's text, from its file or as it was given.
import { decodeText } from "../../../../adapters/files/decode-text.ts";
import { MIB, readBoundedFile } from "../../../../adapters/files/read-file.ts";
import type { TaskSpec } from "../../../../adapters/journal/plans.ts";
import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import { isVisible, ruleFor } from "../../../../machines/domain/sandbox.ts";
import { someOf } from "../../../text/some-of.ts";
import { type Caller, isUser } from "../../jobs/caller.ts";
import { isWithin } from "../../policy/paths.ts";

const MOST_BYTES = 8 * MIB;

/** A model reads no file through a plan that it could not read by itself. */
function refuseHiddenFile(caller: Caller, top: string, file: string): void {
  const sandbox = caller.inside?.job.settings.sandbox;
  if (!isUser(caller) && (!isWithin(top, file) || (sandbox && !isVisible(ruleFor(sandbox.paths, file)))))
    throw new AgentctlError(
      "access.denied",
      `${file} is not among your files in ${top}. Give the plan's text instead.`,
    );
}

export function readPlanFile(caller: Caller, top: string, file: string): string {
  refuseHiddenFile(caller, top, file);
  let text: string | undefined;
  try {
    text = decodeText(readBoundedFile(file, { maxBytes: MOST_BYTES }));
  } catch (error) {
    throw new AgentctlError("plan.invalid", messageOf(error));
  }
  if (text === undefined) throw new AgentctlError("plan.invalid", `${file} is not text. Save it as UTF-8.`);
  return text;
}

export interface Choice {
  readonly anyOrder: boolean;
  readonly only?: readonly string[];
}

export function requireTasks(tasks: readonly TaskSpec[], named: readonly string[] = []): void {
  const ids = tasks.map(({ id }) => id);
  const unknown = named.find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new AgentctlError("plan.invalid", `The plan has no task "${unknown}". It has: ${someOf(ids)}.`);
}

export async function tasksIn(text: string, { anyOrder, only }: Choice): Promise<{ prose: string; tasks: TaskSpec[] }> {
  const { prose, tasks } = (await import("../../../../adapters/plan-file/read-plan.ts")).readPlan(text, { anyOrder });
  requireTasks(tasks, only);
  return {
    prose,
    tasks: tasks.map(({ line: _line, ...task }) => ({
      ...task,
      ...(only && !only.includes(task.id) && { isLeftOut: true }),
    })),
  };
}
