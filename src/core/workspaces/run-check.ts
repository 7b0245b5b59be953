import { delimiter, join, relative } from "node:path";
import { projectFolders } from "../../../adapters/dependencies/find-recipes.ts";
import { isVenv } from "../../../adapters/dependencies/project-files.ts";
import { NEW_VENV, VENV_PROGRAMS } from "../../../adapters/dependencies/python.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { type Environment, pathVariable } from "../../../adapters/process/which.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import { originOf, workspaceAt } from "./find-workspace.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import { moveTo } from "./move.ts";
import { type CommandServices, runCommand } from "./run-command.ts";
import type { CommandRun } from "./workplaces.ts";
import { environmentIn, pythonPathFor } from "./worktree-environment.ts";

const PORT_TAKEN = /EADDRINUSE|address already in use/i;

/** A venv that the origin lacks is the set-up's, and no user's shell has activated it. */
function activationIn(workspace: WorkspaceRow, cwd: string, env: Environment): Environment {
  const [{ path: top }, from] = [workspace, originOf(workspace)];
  const isNew = (folder: string): boolean =>
    isVenv(join(top, folder, NEW_VENV)) && (from === undefined || !isVenv(join(from, folder, NEW_VENV)));
  const folder = env.VIRTUAL_ENV ? undefined : projectFolders(top, relative(top, cwd)).findLast(isNew);
  if (folder === undefined) return {};
  const [venv, path] = [join(top, folder, NEW_VENV), pathVariable(env)];
  return { VIRTUAL_ENV: venv, [path]: [join(venv, VENV_PROGRAMS), env[path] ?? "/usr/bin:/bin"].join(delimiter) };
}

export async function runCheck(services: CommandServices, job: JobSite, control: CommandControl): Promise<CommandRun> {
  const [{ journal }, { settings, conversation, tree }] = [services, job];
  const [{ command }, { id, cwd }] = [settings.check!, conversation];
  const workspace = workspaceAt(journal, id);
  if (!workspace) return runCommand(services, job, { purpose: "check", line: command, cwd }, control);
  const env = environmentIn(journal, id, tree.env ?? {});
  const move = moveTo(journal, workspace, env);
  const line = move ? leadCommandLine(move, command, env, () => false) : command;
  const variables = { ...activationIn(workspace, cwd, env), ...(move && pythonPathFor(move, env, command)) };
  const run = await runCommand(services, job, { purpose: "check", line, cwd, variables }, control);
  if (!run.succeeded && !settings.sandbox && PORT_TAKEN.test(run.output) && env.AGENTCTL_PORT)
    services.interpreter.step(() =>
      job.notice(
        `The check found a port in use, perhaps by another worktree's. Have it listen on $AGENTCTL_PORT (${env.AGENTCTL_PORT}), the first of ten that are this one's own.`,
      ),
    );
  return run;
}
