import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import type { Verdict } from "../../../machines/approval.ts";
import type { Threads } from "../threads/threads.ts";
import { namedDirectory } from "./narrow.ts";
import { kindsOf, type Policy, rule } from "./ruling.ts";

const DEADLINE = 3000;
const FEW_PATHS = 16;
const SHORT_PATH = 1024;

const UNREADABLE: Verdict = { answer: "deny", by: "unreadable request" };
const WITHDRAWN: Verdict = { answer: "withdrawn", by: "agentctl" };

/** Without a `match`, a ruling reads nothing of a request that can be large, except its paths. */
function isCheap(request: PermissionRequest, { rules }: Policy): boolean {
  const [kinds, { paths }] = [kindsOf(request), request];
  return (
    rules.every((candidate) => !kinds.includes(candidate.kind) || candidate.match === undefined) &&
    paths.length <= FEW_PATHS &&
    paths.every((path) => path.length <= SHORT_PATH)
  );
}

async function ruleInThread(
  threads: () => Promise<Threads>,
  request: PermissionRequest,
  policy: Policy,
  signal: AbortSignal | undefined,
): Promise<Verdict | null> {
  // A tool's input and content can be too deep to copy, and a ruling needs only the directory.
  const essentials = { ...request, input: { cwd: namedDirectory(request.input) }, content: [] };
  try {
    return await (
      await threads()
    ).check({ name: "ruling", args: [essentials, policy] }, { deadline: DEADLINE, signal });
  } catch {
    return signal?.aborted ? WITHDRAWN : UNREADABLE;
  }
}

/**
 * `rule`, at once if that is sure to be cheap, and otherwise in a thread: a project's glob can backtrack, and a command
 * can be 60 MB long. Never throws or rejects.
 */
export function ruleOn(
  threads: () => Promise<Threads>,
  request: PermissionRequest,
  policy: Policy,
  signal?: AbortSignal,
): Verdict | null | Promise<Verdict | null> {
  try {
    return isCheap(request, policy) ? rule(request, policy) : ruleInThread(threads, request, policy, signal);
  } catch {
    return UNREADABLE;
  }
}
