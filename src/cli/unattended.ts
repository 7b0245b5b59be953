// `--unattended`: the settings for work that nobody watches. Each can be given otherwise.
import type { RunOptions } from "../api/orchestrator.ts";
import { UNATTENDED } from "../api/unattended.ts";
import { type Flag, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";

export const UNATTENDED_FLAGS: Readonly<Record<string, Flag>> = {
  unattended: { help: "Worktree, sandbox, approve all, wait at a limit" },
  "no-worktree": { help: "With --unattended: work in this checkout" },
  "no-sandbox": { help: "With --unattended: do without the sandbox" },
};

type Settings = Pick<RunOptions, "worktree" | "sandbox" | "approve" | "onLimit" | "approvalTimeout">;

export function withUnattended<Request extends Settings>(invocation: Invocation, request: Request): Request {
  const clash = (["worktree", "sandbox"] as const).find((name) => request[name] && invocation.has(`no-${name}`));
  if (clash) throw usageError(`--no-${clash} cannot go with a flag that asks for a ${clash}.`);
  if (!invocation.has("unattended")) return request;
  const {
    approve = UNATTENDED.approve,
    onLimit = UNATTENDED.onLimit,
    approvalTimeout = UNATTENDED.approvalTimeout,
  } = request;
  const [worktree, sandbox] = [!invocation.has("no-worktree"), !invocation.has("no-sandbox") || undefined];
  return { ...request, worktree, sandbox, approve, onLimit, approvalTimeout };
}
