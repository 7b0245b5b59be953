import { join } from "node:path";
import { copyDependencies } from "../../../adapters/dependencies/copy-dependencies.ts";
import { copyIgnored } from "../../../adapters/git/copy-ignored.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { foldersAbove, type GitPath, gitPathOf, onDisk } from "../../../adapters/git/paths.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { isOnlyInOrigin } from "../../../adapters/relocation/paths-in-text.ts";
import { planRelocation, relocate } from "../../../adapters/relocation/relocate.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { SetUp } from "../../../machines/domain/work.ts";
import type { Checkouts } from "./checkouts.ts";
import { recordsOfCopy } from "./copies/copy.ts";
import { workspaceAt } from "./find-workspace.ts";
import { gitFor } from "./git-caller.ts";
import { install, type InstallSite } from "./install.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import { moveTo } from "./move.ts";
import { withWorkspace } from "./open-workspace.ts";
import { environmentAt, type Place, runCommand } from "./run-command.ts";
import { noteSetUpFiles } from "./set-up-files.ts";
import { snapshotOf, takeBase } from "./work.ts";
import { BEFORE_SET_UP, firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

const QUOTED_OUTPUT = 4096;
const OWN_WAY = 'To get the dependencies in another way, set "worktree": {"setup": COMMAND} in the config.';

/** Returns what it has copied, and a sentence for each folder of dependencies that it could not. */
async function copyFromOrigin(
  { processes }: Checkouts["services"],
  move: Move,
  { copy, dependencies = [] }: SetUp,
  scratch: string,
  git: Required<GitCaller>,
) {
  const [{ origins, to, state }, { env, signal }] = [move, git];
  const failures = await copyDependencies(dependencies, {
    move,
    scratch,
    runCp: (args, cwd) => processes.run({ command: "cp", args, cwd, env: { ...env, LC_ALL: "C" } }, signal),
    signal,
  });
  const copied = await copyIgnored(origins[0]!, to, copy, { ...git, state });
  await relocate(to, await planRelocation(move, { files: copied, links: copied }, (path) => onDisk(to, path)));
  return { failures, copied: [...dependencies.map(gitPathOf), ...copied, ...copied.flatMap(foldersAbove)] };
}

type InWorkspace = <Result>(use: (workspace: OpenWorkspace) => Promise<Result>) => Promise<Result>;

/** What a set-up has changed is no agent's work, however far it got. */
async function asFirstState(inWorkspace: InWorkspace, work: () => Promise<unknown>): Promise<void> {
  await inWorkspace(async (workspace) => {
    if (!(await workspace.store.load(BEFORE_SET_UP)))
      await workspace.store.save(BEFORE_SET_UP, await firstSnapshotOf(workspace));
  });
  try {
    await work();
  } finally {
    await inWorkspace(takeBase);
  }
}

/** The same once an agent has worked there, whose changes a new base would swallow. */
async function besideWork(inWorkspace: InWorkspace, work: () => Promise<unknown>): Promise<void> {
  const before = await inWorkspace(snapshotOf);
  try {
    await work();
  } finally {
    await inWorkspace(async (workspace) => {
      const after = await snapshotOf(workspace);
      await noteSetUpFiles(workspace.store, await firstSnapshotOf(workspace), before, after);
      await workspace.amend({ commandTimes: [...workspace.record.commandTimes, [before.takenAt, after.takenAt]] });
    });
  }
}

/** Gives a workspace or a copy its dependencies. Returns the paths that have come from the origin. */
export async function runSetUp(
  checkouts: Checkouts,
  job: JobSite,
  planned: SetUp,
  place: Place,
  control: CommandControl,
): Promise<GitPath[]> {
  const [{ services }, { settings, tree, conversation }, { signal }] = [checkouts, job, control];
  const [{ from, command, installs = [], afterWork }, { top, move, copy }] = [planned, place];
  const git = gitFor(services.journal.conversations.get(conversation.id)!, tree.env ?? {});
  const notice = (text: string): void => services.interpreter.step(() => job.notice(text));
  const run: InstallSite["run"] = async (line, cwd, own) => {
    const order = {
      purpose: "set-up",
      line,
      cwd,
      variables: { ...own, AGENTCTL_ORIGIN: from },
      place,
      afterWork,
    } as const;
    const { succeeded, ending, output } = await runCommand(services, job, order, control);
    if (!succeeded) throw new Error(`\`${line}\` ${ending}.\n${output.slice(-QUOTED_OUTPUT)}`.trim());
  };
  const scratch = join((copy ? recordsOfCopy(top) : checkouts.snapshotterOf(top)).folder, "dependencies");
  const { failures = [], copied = [] } =
    move && from !== undefined ? await copyFromOrigin(services, move, planned, scratch, { ...git, signal }) : {};
  for (const failure of failures) notice(failure);
  const env = environmentAt(services.journal, job, place);
  // A set-up may well fetch from the user's checkout what only that has.
  if (command !== undefined) await run(move ? leadCommandLine(move, command, env, isOnlyInOrigin) : command, top);
  for (const one of installs) {
    notice(`Installs${one.folder === "." ? "" : ` in ${one.folder}`}${copy ? " for the check" : ""}: ${one.command}`);
    await install(one, { top, move, env, run }).catch((error: unknown) => {
      signal.throwIfAborted();
      if (settings.check && !one.onlyFetches) throw new Error(`${messageOf(error)}\n${OWN_WAY}`);
      notice(`It goes on without these dependencies: ${messageOf(error)}`);
    });
  }
  return copied;
}

export async function setUp(checkouts: Checkouts, job: JobSite, control: CommandControl): Promise<void> {
  const [{ journal }, { id }, planned] = [checkouts.services, job.conversation, job.settings.setUp!];
  const [workspace, env] = [workspaceAt(journal, id)!, job.tree.env ?? {}];
  const place = { top: workspace.path, move: moveTo(journal, workspace, env) };
  const git = gitFor(journal.conversations.get(id)!, env);
  try {
    await (planned.afterWork ? besideWork : asFirstState)(
      (use) => withWorkspace(checkouts, workspace, git, use),
      () => runSetUp(checkouts, job, planned, place, control),
    );
  } catch (error) {
    const way = `Mend that, and \`agentctl resume ${id}\` or \`agentctl send ${id} PROMPT\` sets it up again.`;
    throw new AgentctlError("worktree.failed", `Could not set up ${place.top}: ${messageOf(error)}\n${way}`);
  }
}
