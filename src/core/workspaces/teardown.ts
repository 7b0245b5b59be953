import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { withoutVariables } from "../../../adapters/process/variable-patterns.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import { isOnlyInOrigin } from "../../../adapters/relocation/paths-in-text.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { loadConfig } from "../config/load.ts";
import { sandboxLike } from "./confinement.ts";
import { copyOfWorkspace, recordsOfCopy, removeCopy } from "./copies/copy.ts";
import { SET_UP, type SetUpOfCopy } from "./copies/prepare-copy.ts";
import { originOf } from "./find-workspace.ts";
import { moveTo } from "./move.ts";
import { type CommandServices, runLine } from "./run-command.ts";
import { policyInCopy } from "./sandbox/copy-policy.ts";
import { environmentInWorkspace } from "./worktree-environment.ts";

const TIME_LIMIT = 5 * 60_000;
const QUOTED_OUTPUT = 1024;

async function run(services: CommandServices, row: WorkspaceRow, users: Environment): Promise<void> {
  const { journal, options } = services;
  const [{ worktree, path: cwd }, { configFile = null, agent, sandboxed, sandbox: policy }] = [row, row.settings];
  const config = loadConfig(options.config, configFile, worktree?.origin ?? cwd);
  const line = config.worktree.teardown;
  // With no policy, no job has set it up.
  if (line === undefined || (sandboxed && !policy)) return;
  const stopped = new AbortController();
  await using sandbox = await sandboxLike(services, row, { env: users, onLifted: () => stopped.abort() });
  const env = withoutVariables(environmentInWorkspace(journal, row, users), config.agents[agent]?.unsetEnv ?? []);
  const deadline = AbortSignal.timeout(TIME_LIMIT);
  const move = moveTo(journal, row, users);
  const led = move ? leadCommandLine(move, line, env, isOnlyInOrigin) : line;
  const command = { line: led, cwd, variables: { AGENTCTL_ORIGIN: worktree ? originOf(row) : undefined } };
  const { succeeded, ending, output } = await runLine(
    services,
    command,
    env,
    sandbox,
    AbortSignal.any([deadline, stopped.signal]),
  );
  const how = deadline.aborted ? `was stopped after ${formatDuration(TIME_LIMIT)}` : ending;
  if (!succeeded) throw new Error(`\`${line}\` ${how}.\n${output.slice(-QUOTED_OUTPUT)}`.trim());
}

function asCopy(row: WorkspaceRow, path: string): WorkspaceRow {
  const { sandbox, mirrors } = row.settings;
  const policy = sandbox && policyInCopy(sandbox, { path, of: row.path, repository: { mirror: mirrors![0]! } });
  return { ...row, path, cwd: join(path, relative(row.path, row.cwd)), settings: { ...row.settings, sandbox: policy } };
}

/**
 * Runs `worktree.teardown` in a worktree or a clone that is about to go, and in its check's copy if that was set up too.
 * The copy goes at once. A failure keeps neither, and is returned as a note.
 */
export async function tearDown(services: CommandServices, row: WorkspaceRow, env: Environment): Promise<string[]> {
  const copy = copyOfWorkspace(row);
  try {
    if (existsSync(row.path)) await run(services, row, env);
    if ((await recordsOfCopy(copy).load<SetUpOfCopy>(SET_UP))?.ranCommand) await run(services, asCopy(row, copy), env);
    return [];
  } catch (error) {
    return [`The teardown of ${row.conversation} has failed: ${services.secrets.hide(messageOf(error))}`];
  } finally {
    await removeCopy(copy);
  }
}
