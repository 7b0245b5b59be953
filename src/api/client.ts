import { DURATION_FORMS, parseDuration } from "../../machines/domain/duration.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { expandPath } from "../home.ts";
import { attacher } from "./attachment.ts";
import { type Backend, readEvents } from "./backend.ts";
import { gate, GATE_EVENTS } from "./gate.ts";
import type {
  Administration,
  ApprovalGate,
  JobHandle,
  Orchestrator,
  RunOptions,
  SendOptions,
  WaitOptions,
} from "./orchestrator.ts";
import type { Job } from "./records.ts";
import { replyJoiner } from "./reply.ts";
import type { Params } from "./requests.ts";

type StartOptions = RunOptions | (SendOptions & { readonly conversation: string });

const LONGEST_TIMER = 2 ** 31 - 1;

export interface ClientOptions {
  readonly onApproval?: ApprovalGate;
  readonly administration?: Administration;
  /** What a relative or missing `cwd` starts from. Default: the current directory. */
  readonly base?: string;
  /** For the agents that it starts. Default: this process's. */
  readonly env?: Params<"start">["env"];
}

const refusal = (): AgentctlError =>
  new AgentctlError("access.denied", "An agent inside a tree cannot change or check the set-up.");
const refusing = (): AsyncIterable<never> => ({
  [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(refusal()) }),
});
const NO_ADMINISTRATION: Administration = {
  addAgent: () => Promise.reject(refusal()),
  removeAgent: () => Promise.reject(refusal()),
  trust: () => Promise.reject(refusal()),
  testAgent: refusing,
  doctor: refusing,
};

/** The Orchestrator, the same over an in-process core and over the socket. */
export function orchestratorOver(
  backend: Backend,
  { onApproval, administration = NO_ADMINISTRATION, base, env = process.env }: ClientOptions = {},
): Orchestrator {
  // Inside a tree, a child gets the root caller's environment.
  const environment = (): Params<"start">["env"] => (backend.inside ? {} : { ...env });

  function paramsOf(options: StartOptions): Params<"start"> {
    const { signal: _signal, inbox: _inbox, cwd, ...request } = options;
    return {
      ...request,
      prompt: request.prompt as string,
      cwd: typeof cwd === "string" || !("conversation" in request) ? expandPath(cwd ?? ".", base) : undefined,
      env: environment(),
    };
  }

  async function start(options: StartOptions): Promise<JobHandle> {
    const { signal, inbox } = options;
    if (signal?.aborted) throw new AgentctlError("operation.cancelled", "Cancelled before anything was started.");
    const { job, steered } = await backend.call("start", paramsOf(options));
    // A job that was steered already has its gate, and so has one inside a tree.
    const isGate = !inbox && !steered && !backend.inside;
    // When the connection ends, this caller has gone. Whoever waits on the job learns that from the wait.
    if (isGate || signal) attend(job.id, isGate, signal).catch(() => {});
    return {
      ...job,
      steered,
      events: (eventOptions) => orchestrator.events(job.id, eventOptions),
      wait: (waitOptions) => orchestrator.wait(job.id, waitOptions),
      cancel: () => orchestrator.cancel(job.id),
    };
  }

  async function attend(id: string, isGate: boolean, signal: AbortSignal | undefined): Promise<void> {
    const cancel = (): void => void orchestrator.cancel(id).catch(() => {});
    if (signal?.aborted) return cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const see = onApproval
        ? gate(orchestrator, "callback", onApproval)
        : gate(orchestrator, "unattended", () => "deny");
      for await (const event of readEvents(backend, { id, after: 0, follow: true, types: GATE_EVENTS }))
        if (isGate) see(event);
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** The core cuts a long reply, so that its own memory stays flat. The rest is in the events. */
  async function whole(job: Job): Promise<Job> {
    const reports = await Promise.all(job.reports.map(whole));
    if (!job.truncated) return { ...job, reports };
    const join = replyJoiner();
    let reply = "";
    for await (const event of readEvents(backend, {
      id: job.id,
      after: 0,
      follow: false,
      own: true,
      types: ["message"],
    })) {
      if (event.type === "message") reply += join(event);
    }
    return { ...job, reports, reply, truncated: false };
  }

  async function read(
    ids: string[],
    until: "now" | "any" | "all",
    { replyLimit, orUnreachable }: WaitOptions,
    signal?: AbortSignal,
  ): Promise<Job[]> {
    const jobs = await backend.call("jobs", { ids, until, replyLimit, orUnreachable }, signal);
    return replyLimit === undefined ? Promise.all(jobs.map(whole)) : jobs;
  }

  async function wait(
    which: string | readonly string[],
    options: WaitOptions & { any?: boolean } = {},
  ): Promise<Job | Job[]> {
    const ids = [which].flat();
    const deadline = options.timeout === undefined ? undefined : timeoutSignal(options.timeout);
    const signal = AbortSignal.any([options.signal, deadline].filter((source) => source !== undefined));
    const jobs = await read(ids, options.any ? "any" : "all", options, signal).catch((error: unknown) => {
      if (deadline?.aborted && error === deadline.reason) return read(ids, "now", options);
      throw error;
    });
    return typeof which === "string" ? jobs[0]! : jobs;
  }

  const orchestrator: Orchestrator = {
    ...administration,
    inside: backend.inside,
    run: start,
    send: (conversation, options) => start({ ...options, conversation }),
    preview: (options) => backend.call("preview", paramsOf(options)),
    result: async (id, options = {}) => (await read([id], "now", options))[0]!,
    wait: wait as Orchestrator["wait"],
    events: (id, { after = 0, follow = true, types, signal } = {}) =>
      readEvents(backend, { id, after, follow, types }, signal),
    cancel: (id) => backend.call("cancel", { id }),
    closeConversation: (id) => backend.call("close", { id }),
    list: (options = {}) => backend.call("list", options),
    jobs: (options = {}) => backend.call("jobPage", options),
    conversations: ({ cwd, cursor } = {}) =>
      backend.call("conversationPage", { cwd: cwd && expandPath(cwd, base), cursor }),
    conversation: (id) => backend.call("describe", { id }),
    createConversation: ({ cwd = ".", ...options } = {}) =>
      backend.call("create", { ...options, cwd: expandPath(cwd, base), env: environment() }),
    updateConversation: (id, changes) => backend.call("update", { ...changes, id }),
    attach: attacher(backend),
    search: (text, options) => backend.call("search", { ...options, text }),
    async *export(id, format) {
      let place: Params<"export">["place"];
      do {
        const page = await backend.call("export", { id, format, place });
        yield page.text;
        ({ place } = page);
      } while (place);
    },
    patch: (id) => backend.call("patch", { id }),
    spending: () => backend.call("spending", {}),
    rules: () => backend.call("rules", {}),
    scanRules: () => backend.call("scanRules", {}),
    changeRule: (id, change) => backend.call("changeRule", { id, change }),
    approvals: (job) => backend.call("approvals", { job }),
    answer: (id, answer, by = "inbox") => backend.call("answer", { id, answer, by }),
    agents: ({ cwd = "." } = {}) => backend.call("agents", { cwd: expandPath(cwd, base) }),
    plugins: ({ cwd = "." } = {}) => backend.call("plugins", { cwd: expandPath(cwd, base) }),
    receipt: (id) => backend.call("receipt", { id }),
    verify: async (receipt, { key } = {}) => (await import("./verify.ts")).verify(receipt, key),
    identity: () => backend.call("identity", {}),
    createToken: (name, { agents, directories = ["."] } = {}) =>
      backend.call("createToken", { name, agents, directories: directories.map((path) => expandPath(path, base)) }),
    tokens: () => backend.call("tokens", {}),
    revokeToken: (name) => backend.call("revokeToken", { name }),
    remove: (id) => backend.call("remove", { id }),
    gc: (options) => backend.call("gc", options),
    close: () => backend.close(),
    [Symbol.asyncDispose]: () => backend.close(),
  };
  return orchestrator;
}

function timeoutSignal(timeout: string | number): AbortSignal {
  const millis = parseDuration(timeout);
  if (millis === undefined)
    throw new AgentctlError("usage.invalid", `timeout: "${timeout}" is not a duration: ${DURATION_FORMS}.`);
  return AbortSignal.timeout(Math.min(millis, LONGEST_TIMER));
}
