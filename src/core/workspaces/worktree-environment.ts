import { delimiter } from "node:path";
import { isAmongDependencies } from "../../../adapters/dependencies/names.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { findEditableInstalls } from "../../../adapters/relocation/outside-python.ts";
import { leadVariables } from "../../../adapters/relocation/variables.ts";
import { workspaceAt, type WorkspaceRows } from "./find-workspace.ts";
import { moveTo } from "./move.ts";

/** `line` is a command that is to run with these variables. */
export function pythonPathFor(move: Move, env: Environment, line?: string): Environment {
  const { folders } = findEditableInstalls(move, env, line);
  const all = new Set([...folders, ...(env.PYTHONPATH ? env.PYTHONPATH.split(delimiter) : [])]);
  return folders.length > 0 ? { PYTHONPATH: [...all].join(delimiter) } : {};
}

/** The user's environment, for a process that works in the conversation's directory. */
export function environmentIn(journal: WorkspaceRows, conversation: string, env: Environment): Environment {
  const workspace = workspaceAt(journal, conversation);
  return workspace ? environmentInWorkspace(journal, workspace, env) : env;
}

export function environmentInWorkspace(journal: WorkspaceRows, workspace: WorkspaceRow, env: Environment): Environment {
  return environmentAfter(moveTo(journal, workspace, env), workspace, env);
}

export function environmentAfter(
  move: Move | undefined,
  workspace: WorkspaceRow | undefined,
  env: Environment,
): Environment {
  const { port, task, taskId } = workspace?.settings ?? {};
  const led = move ? leadVariables(move, env, isAmongDependencies) : env;
  return {
    ...led,
    ...(move && pythonPathFor(move, led)),
    AGENTCTL_PORT: port?.toString(),
    AGENTCTL_TASK: task?.id ?? taskId,
  };
}
