// What we run on a workspace's files outside any job. Agents have written those files, so it is confined as the last of them was.
import type { RunFilters } from "../../../adapters/git/filters.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { overlay, type PathRules } from "../../../machines/domain/sandbox.ts";
import type { CommandServices } from "./run-command.ts";
import type { LiveSandbox, SandboxUse } from "./sandbox/live-sandbox.ts";

const FILTER_LIMIT = 10 * 60_000;

/** Undefined if no job there has had a sandbox. */
export async function sandboxLike(
  services: CommandServices,
  row: WorkspaceRow,
  use: Pick<SandboxUse, "env" | "onLifted">,
  more: PathRules = [],
): Promise<LiveSandbox | undefined> {
  const { id, conversation, createdAt, settings, worktree, path } = row;
  const { sandbox, mirrors = [] } = settings;
  if (!sandbox) return undefined;
  const borrowed = mirrors.map((mirror) => ({ path: mirror, access: "read", why: "git" }) as const);
  return (await import("./sandbox/live-sandbox.ts")).LiveSandbox.open(services, {
    ...use,
    policy: { ...sandbox, paths: overlay(sandbox.paths, [...borrowed, ...more]) },
    root: worktree?.origin ?? path,
    conversation: { id: conversation ?? id, createdAt, settings },
    workspace: row,
    role: "teardown",
  });
}

export function filtersFor(services: CommandServices, id: string, env: Environment, given?: AbortSignal): RunFilters {
  return async (program, input, folder) => {
    const lifted = new AbortController();
    const signal = AbortSignal.any([lifted.signal, AbortSignal.timeout(FILTER_LIMIT), ...(given ? [given] : [])]);
    const [row, onLifted] = [services.journal.workspaces.get(id)!, () => lifted.abort()];
    await using sandbox = await sandboxLike(services, row, { env, onLifted }, [
      { path: folder, access: "write", why: "git" },
    ]);
    const ours = Object.fromEntries(Object.entries(program.env).filter(([name]) => name.startsWith("GIT_")));
    const confined = sandbox?.confine({ ...program, env: { ...sandbox.passed(program.env), ...ours } });
    await services.processes.run(confined ?? program, signal, input);
  };
}
