import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { namedDirectory } from "../../../adapters/agents/tool-input.ts";
import type { Threads } from "../threads/threads.ts";
import type { Policy } from "./policy.ts";
import { kindsOf, urlIn } from "./rules.ts";
import { type Ruling, rulingOn } from "./ruling.ts";

const DEADLINE = 3000;
const FEW_PATHS = 16;
const SHORT_PATH = 1024;
/** Short, and with nothing that nests or that lists a folder. */
const SIMPLE_SCRIPT = /^[^*?[({`$]{0,300}$/;

export const UNREADABLE: Ruling = { verdict: { answer: "deny", by: "unreadable request" } };
const WITHDRAWN: Ruling = { verdict: { answer: "withdrawn", by: "agentctl" } };

/** Without a `match`, a ruling reads nothing of a request that can be large, except its command and its paths. */
function isCheap(request: PermissionRequest, { rules }: Policy): boolean {
  const { command, paths } = request;
  const kinds = command === null ? kindsOf(request) : [...kindsOf(request), "read", "search"];
  return (
    rules.every((candidate) => !kinds.includes(candidate.kind) || (candidate.match ?? candidate.regex) === undefined) &&
    SIMPLE_SCRIPT.test(command ?? "") &&
    paths.length <= FEW_PATHS &&
    paths.every((path) => path.length <= SHORT_PATH)
  );
}

async function ruleInThread(
  threads: () => Promise<Threads>,
  request: PermissionRequest,
  policy: Policy,
  signal: AbortSignal | undefined,
): Promise<Ruling> {
  // A tool's input and content can be too deep to copy, and a ruling needs only the directory and the URL.
  const essentials = {
    ...request,
    input: { cwd: namedDirectory(request.input), url: urlIn(request.input) },
    content: [],
  };
  try {
    return await (
      await threads()
    ).compute({ name: "ruling", args: [essentials, policy] }, { deadline: DEADLINE, signal });
  } catch {
    return signal?.aborted ? WITHDRAWN : UNREADABLE;
  }
}

/**
 * `rulingOn`, at once if that is sure to be cheap, and otherwise in a thread: a project's glob can backtrack, and a command
 * can be 60 MB long. Never throws or rejects.
 */
export function ruleOn(
  threads: () => Promise<Threads>,
  request: PermissionRequest,
  policy: Policy,
  signal?: AbortSignal,
): Ruling | Promise<Ruling> {
  try {
    return isCheap(request, policy) ? rulingOn(request, policy) : ruleInThread(threads, request, policy, signal);
  } catch {
    return UNREADABLE;
  }
}
