import { join } from "node:path";
import { copyDependencies } from "../../../adapters/dependencies/copy-dependencies.ts";
import { copyIgnored } from "../../../adapters/git/copy-ignored.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { onDisk } from "../../../adapters/git/paths.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { isOnlyInOrigin } from "../../../adapters/relocation/paths-in-text.ts";
import { planRelocation, relocate } from "../../../adapters/relocation/relocate.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { SetUp } from "../../../machines/domain/work.ts";
import { noteSetUpFiles } from "./check-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { workspaceAt } from "./find-workspace.ts";
import { gitFor } from "./git-caller.ts";
import { install, type InstallSite } from "./install.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import { moveTo } from "./move.ts";
import { withWorkspace } from "./open-workspace.ts";
import { runCommand } from "./run-command.ts";
import { snapshotOf, takeBase } from "./work.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";
import { environmentIn } from "./worktree-environment.ts";

const QUOTED_OUTPUT = 4096;
const OWN_WAY = 'To get the dependencies in another way, set "worktree": {"setup": COMMAND} in the config.';

/** Returns a sentence for each folder of dependencies that could not be copied. */
async function copyFromOrigin(
  checkouts: Checkouts,
  move: Move,
  { copy, dependencies = [] }: SetUp,
  git: Required<GitCaller>,
): Promise<string[]> {
  const [{ origins, to, state }, { env, signal }] = [move, git];
  const failures = await copyDependencies(dependencies, {
    move,
    scratch: join(checkouts.snapshotterOf(to).folder, "dependencies"),
    runCp: (args, cwd) =>
      checkouts.services.processes.run({ command: "cp", args, cwd, env: { ...env, LC_ALL: "C" } }, signal),
    signal,
  });
  const copied = await copyIgnored(origins[0]!, to, copy, { ...git, state });
  await relocate(to, await planRelocation(move, { files: copied, links: copied }, (path) => onDisk(to, path)));
  return failures;
}

type InWorkspace = <Result>(use: (workspace: OpenWorkspace) => Promise<Result>) => Promise<Result>;

/** What a set-up has changed is no agent's work, however far it got. */
async function asFirstState(inWorkspace: InWorkspace, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } finally {
    await inWorkspace(takeBase);
  }
}

/** The same once an agent has worked there, whose changes a new base would swallow. */
async function besideWork(inWorkspace: InWorkspace, work: () => Promise<void>): Promise<void> {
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

export async function setUp(checkouts: Checkouts, job: JobSite, control: CommandControl): Promise<void> {
  const { signal } = control;
  const [{ services }, { settings, tree, conversation }] = [checkouts, job];
  const [{ journal }, { id }, planned] = [services, conversation, settings.setUp!];
  const { from, command, installs = [], afterWork } = planned;
  const [workspace, rootEnv] = [workspaceAt(journal, id)!, tree.env ?? {}];
  const [{ path: top }, move] = [workspace, moveTo(journal, workspace, rootEnv)];
  const git = gitFor(journal.conversations.get(id)!, rootEnv);
  const notice = (text: string): void => services.interpreter.step(() => job.notice(text));

  const run: InstallSite["run"] = async (line, cwd, own) => {
    const variables = { ...own, AGENTCTL_ORIGIN: from };
    const { succeeded, ending, output } = await runCommand(
      services,
      job,
      { purpose: "set-up", line, cwd, variables },
      control,
    );
    if (!succeeded) throw new Error(`\`${line}\` ${ending}.\n${output.slice(-QUOTED_OUTPUT)}`.trim());
  };
  async function work(): Promise<void> {
    if (move) for (const failure of await copyFromOrigin(checkouts, move, planned, { ...git, signal })) notice(failure);
    const env = environmentIn(journal, id, rootEnv);
    // A set-up may well fetch from the user's checkout what only that has.
    if (command !== undefined) await run(move ? leadCommandLine(move, command, env, isOnlyInOrigin) : command, top);
    for (const one of installs) {
      notice(`Installs${one.folder === "." ? "" : ` in ${one.folder}`}: ${one.command}`);
      await install(one, { top, move, env, run }).catch((error: unknown) => {
        signal.throwIfAborted();
        if (settings.check && !one.onlyFetches) throw new Error(`${messageOf(error)}\n${OWN_WAY}`);
        notice(`It goes on without these dependencies: ${messageOf(error)}`);
      });
    }
  }
  try {
    await (afterWork ? besideWork : asFirstState)((use) => withWorkspace(checkouts, workspace, git, use), work);
  } catch (error) {
    const way = `Mend that, and \`agentctl resume ${id}\` or \`agentctl send ${id} PROMPT\` sets it up again.`;
    throw new AgentctlError("worktree.failed", `Could not set up ${top}: ${messageOf(error)}\n${way}`);
  }
}
