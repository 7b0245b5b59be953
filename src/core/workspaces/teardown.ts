import { existsSync } from "node:fs";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { withoutVariables } from "../../../adapters/process/variable-patterns.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { leadCommandLine } from "../../../adapters/relocation/command-line.ts";
import { isOnlyInOrigin } from "../../../adapters/relocation/paths-in-text.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { loadConfig } from "../config/load.ts";
import { moveTo } from "./move.ts";
import { originOf } from "./origin.ts";
import { ownCheckoutOf } from "./own-checkout.ts";
import { type CommandServices, runLine } from "./run-command.ts";
import { environmentInCheckout } from "./worktree-environment.ts";

const TIME_LIMIT = 5 * 60_000;
const QUOTED_OUTPUT = 1024;

async function run(services: CommandServices, row: ConversationRow, cwd: string, users: Environment): Promise<void> {
  const { journal, options } = services;
  const { worktree, configFile } = row.settings;
  const root = worktree?.origin ?? cwd;
  const config = loadConfig(options.config, configFile, root);
  const line = config.worktree.teardown;
  if (line === undefined) return;
  const stopped = new AbortController();
  // It runs on files that agents have written, so it is confined as the last of them was.
  const policy = journal.jobs.lastConfinedOf(row.id)?.settings.sandbox;
  // No job has set it up.
  if (row.settings.sandboxed && !policy) return;
  const use = { env: users, root, conversation: row, role: "teardown", onLifted: () => stopped.abort() } as const;
  await using sandbox =
    policy && (await (await import("./sandbox/live-sandbox.ts")).LiveSandbox.open(services, { ...use, policy }));
  const env = withoutVariables(
    environmentInCheckout(journal.conversations, row.settings, users),
    config.agents[row.agent]?.unsetEnv ?? [],
  );
  const deadline = AbortSignal.timeout(TIME_LIMIT);
  const move = moveTo(journal.conversations, row.settings, users);
  const led = move ? leadCommandLine(move, line, env, isOnlyInOrigin) : line;
  const command = { line: led, cwd, variables: { AGENTCTL_ORIGIN: worktree && originOf(worktree) } };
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

/** Runs `worktree.teardown` in a worktree or a clone that is about to go. A failure does not keep it, and is returned as a note. */
export async function tearDown(services: CommandServices, row: ConversationRow, env: Environment): Promise<string[]> {
  const path = ownCheckoutOf(row);
  try {
    if (path !== undefined && existsSync(path)) await run(services, row, path, env);
    return [];
  } catch (error) {
    return [`The teardown of ${row.id} has failed: ${services.secrets.hide(messageOf(error))}`];
  }
}
