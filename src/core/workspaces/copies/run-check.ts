import { hash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { delimiter, join, relative } from "node:path";
import { CheckOutput } from "../../../../adapters/checks/check-output.ts";
import { projectFolders } from "../../../../adapters/dependencies/find-recipes.ts";
import { isVenv } from "../../../../adapters/dependencies/project-files.ts";
import { NEW_VENV, VENV_PROGRAMS } from "../../../../adapters/dependencies/python.ts";
import { type Environment, pathVariable } from "../../../../adapters/process/which.ts";
import { leadCommandLine } from "../../../../adapters/relocation/command-line.ts";
import type { CheckRun } from "../../../../machines/domain/verdict.ts";
import type { Checkouts } from "../checkouts.ts";
import { workspaceAt } from "../find-workspace.ts";
import { gitFor } from "../git-caller.ts";
import type { CommandControl, JobSite } from "../job-site.ts";
import { couldNotStart } from "../missing-program.ts";
import { moveTo } from "../move.ts";
import { checkOutputsOf } from "../record-folders.ts";
import { environmentAt, type Place, runCommand } from "../run-command.ts";
import type { CheckOrder, Files } from "../workplaces.ts";
import { pythonPathFor } from "../worktree-environment.ts";
import { moveToCopy } from "./copy.ts";
import { configuredFor, prepareCopy, SET_UP, SetUpFailed, type SetUpOfCopy } from "./prepare-copy.ts";

const PORT_TAKEN = /EADDRINUSE|address already in use/i;

/** A venv that the origin lacks is the set-up's, and no user's shell has activated it. */
export function activationIn({ top, move }: Place, cwd: string, env: Environment): Environment {
  const from = move?.origins[0];
  const isNew = (folder: string): boolean =>
    isVenv(join(top, folder, NEW_VENV)) && (from === undefined || !isVenv(join(from, folder, NEW_VENV)));
  const folder = env.VIRTUAL_ENV ? undefined : projectFolders(top, relative(top, cwd)).findLast(isNew);
  if (folder === undefined) return {};
  const [venv, path] = [join(top, folder, NEW_VENV), pathVariable(env)];
  return { VIRTUAL_ENV: venv, [path]: [join(venv, VENV_PROGRAMS), env[path] ?? "/usr/bin:/bin"].join(delimiter) };
}

/** With no `place`, it runs in the user's own directory. */
async function runAt(
  checkouts: Checkouts,
  job: JobSite,
  place: Place | undefined,
  name: string,
  control: CommandControl,
): Promise<CheckRun> {
  const [{ services, state }, { settings, conversation }] = [checkouts, job];
  const [{ command }, { move, copy }] = [settings.check!, place ?? {}];
  const cwd = copy ? join(copy.path, relative(copy.of, conversation.cwd)) : conversation.cwd;
  if (copy) await mkdir(cwd, { recursive: true });
  const env = environmentAt(services.journal, job, place);
  const line = move ? leadCommandLine(move, command, env, () => false) : command;
  // With this, a test runner neither watches nor writes the snapshots that it lacks.
  const variables = {
    CI: "true",
    ...(place && activationIn(place, cwd, env)),
    ...(move && pythonPathFor(move, env, command)),
  };
  const folder = checkOutputsOf(state, services.journal.conversations.get(conversation.id)!);
  using output = new CheckOutput(join(folder, `${name}.log`), services.secrets.hide);
  const onOutput = (text: string): void => output.add(text);
  const run = await runCommand(services, job, { purpose: "check", line, cwd, variables, place, onOutput }, control);
  if (!run.succeeded && !settings.sandbox && PORT_TAKEN.test(run.output) && env.AGENTCTL_PORT)
    services.interpreter.step(() =>
      job.notice(
        `The check found a port in use, perhaps by another worktree's. Have it listen on $AGENTCTL_PORT (${env.AGENTCTL_PORT}), the first of ten that are this one's own.`,
      ),
    );
  return { ...run, ...output.finish() };
}

function runInOwnDirectory(
  checkouts: Checkouts,
  job: JobSite,
  name: string,
  control: CommandControl,
): Promise<CheckRun> {
  const { journal } = checkouts.services;
  const workspace = workspaceAt(journal, job.conversation.id);
  const place = workspace && { top: workspace.path, move: moveTo(journal, workspace, job.tree.env ?? {}) };
  return runAt(checkouts, job, place, name, control);
}

async function runInCopy(
  checkouts: Checkouts,
  job: JobSite,
  files: Files,
  tree: string,
  control: CommandControl,
): Promise<CheckRun> {
  const [{ copy }, env] = [files, job.tree.env ?? {}];
  const caller = gitFor(checkouts.services.journal.conversations.get(job.conversation.id)!, env, control.signal);
  try {
    const store = await prepareCopy(checkouts, job, files, tree, caller, control);
    const run = await runAt(
      checkouts,
      job,
      { top: copy.path, move: moveToCopy(copy, env), copy },
      tree.slice(0, 12),
      control,
    );
    // The user may install the missing program in their checkout.
    if (couldNotStart(run)) await store.save(SET_UP, { ...(await store.load<SetUpOfCopy>(SET_UP)), terms: "" });
    return run;
  } catch (error) {
    if (!(error instanceof SetUpFailed)) throw error;
    return {
      succeeded: false,
      exitCode: null,
      ending: "could not be set up in a clean checkout",
      output: error.message,
      notSetUp: true,
    };
  }
}

/** Runs the check on a tree, unless its verdict is known. What runs in the agent's own directory depends on more than a tree. */
export function runCheck(
  checkouts: Checkouts,
  job: JobSite,
  order: CheckOrder | undefined,
  control: CommandControl,
): Promise<CheckRun> {
  if (!order) return runInOwnDirectory(checkouts, job, job.id, control);
  const [{ files, tree, repeatsFailure }, { journal, interpreter }] = [order, checkouts.services];
  const [{ copy }, { command }] = [files, job.settings.check!];
  const isHere = files.checkedIn === "here" && tree === files.after;
  const manner = [
    isHere,
    job.settings.sandbox !== undefined,
    relative(copy.of, job.conversation.cwd),
    configuredFor(checkouts, job, files),
  ];
  const id = hash("sha256", JSON.stringify([tree, command, manner]));
  async function runUnlessKnown(): Promise<CheckRun> {
    const known = journal.verdicts.get(id)?.run;
    if (known && !isHere && (known.succeeded || !repeatsFailure)) return known;
    const result = isHere
      ? await runInOwnDirectory(checkouts, job, tree.slice(0, 12), control)
      : await checkouts.inTurn(copy.path, () => runInCopy(checkouts, job, files, tree, control), control.signal);
    if (control.signal.aborted || result.notSetUp || couldNotStart(result)) return result;
    const run = { ...result, ...(known && (known.flaky || known.succeeded !== result.succeeded) && { flaky: true }) };
    await interpreter.request(({ journal: { verdicts, jobs } }) => {
      verdicts.delete(id);
      // The file belongs to one conversation, and the verdict to any.
      if (jobs.get(job.id))
        verdicts.insert({ id, job: job.id, snapshot: tree, command, run: { ...run, outputFile: undefined } });
    });
    return run;
  }
  return isHere ? runUnlessKnown() : checkouts.inTurn(id, runUnlessKnown, control.signal);
}
