import { delimiter, join, relative } from "node:path";
import { projectFolders } from "../../../adapters/dependencies/find-recipes.ts";
import { isVenv } from "../../../adapters/dependencies/project-files.ts";
import { NEW_VENV, VENV_PROGRAMS } from "../../../adapters/dependencies/python.ts";
import { type Environment, pathVariable } from "../../../adapters/process/which.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import { checkoutOf, moveTo, placeOf, sourceOf } from "./move.ts";
import { type CommandServices, runCommand } from "./run-command.ts";
import type { Checkout, CommandRun } from "./workplaces.ts";
import { environmentIn, pythonPathFor } from "./worktree-environment.ts";

const PORT_TAKEN = /EADDRINUSE|address already in use/i;

/** A venv that the origin lacks is the set-up's, and no user's shell has activated it. */
function activationIn(checkout: Checkout, cwd: string, env: Environment): Environment {
  const [{ path: top }, from] = [placeOf(checkout)!, sourceOf(checkout)];
  const isNew = (folder: string): boolean =>
    isVenv(join(top, folder, NEW_VENV)) && (from === undefined || !isVenv(join(from, folder, NEW_VENV)));
  const folder = env.VIRTUAL_ENV ? undefined : projectFolders(top, relative(top, cwd)).findLast(isNew);
  if (folder === undefined) return {};
  const [venv, path] = [join(top, folder, NEW_VENV), pathVariable(env)];
  return { VIRTUAL_ENV: venv, [path]: [join(venv, VENV_PROGRAMS), env[path] ?? "/usr/bin:/bin"].join(delimiter) };
}

export async function runCheck(services: CommandServices, job: JobSite, control: CommandControl): Promise<CommandRun> {
  const [{ conversations }, { settings, conversation, tree }] = [services.journal, job];
  const [{ command }, { id, cwd }] = [settings.check!, conversation];
  const checkout = checkoutOf(conversations, id);
  if (!checkout) return runCommand(services, job, { purpose: "check", line: command, cwd }, control);
  const env = environmentIn(conversations, id, tree.env ?? {});
  const move = moveTo(conversations, checkout, env);
  const line = move ? leadCommandLine(move, command, env, () => false) : command;
  const variables = { ...activationIn(checkout, cwd, env), ...(move && pythonPathFor(move, env, command)) };
  const run = await runCommand(services, job, { purpose: "check", line, cwd, variables }, control);
  if (!run.succeeded && !settings.sandbox && PORT_TAKEN.test(run.output) && env.AGENTCTL_PORT)
    services.interpreter.step(() =>
      job.notice(
        `The check found a port in use, perhaps by another worktree's. Have it listen on $AGENTCTL_PORT (${env.AGENTCTL_PORT}), the first of ten that are this one's own.`,
      ),
    );
  return run;
}
