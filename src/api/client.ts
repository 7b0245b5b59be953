import { AgentctlError, errorOf } from "../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../machines/domain/job-endings.ts";
import { NOBODY } from "../../machines/domain/question.ts";
import { expandPath } from "../home.ts";
import { attachOver } from "./attachment.ts";
import { type Backend, readEvents } from "./backend.ts";
import { timeoutInMillis } from "./deadline.ts";
import { approvalGate, bothGates, GATE_EVENTS, questionGate } from "./gate.ts";
import type {
  Administration,
  ApprovalGate,
  JobHandle,
  Orchestrator,
  PlanWaitOptions,
  QuestionGate,
  StartOptions,
  WaitOptions,
} from "./orchestrator.ts";
import type { Plan } from "./plan-records.ts";
import type { Job } from "./records.ts";
import { replyJoiner } from "./reply.ts";
import { type Method, type Params, plainMethods, type Results } from "./requests.ts";
import { startParams } from "./requests/jobs.ts";
import type { CallerSide } from "./requests/row.ts";
import { withdrawable } from "./withdrawable.ts";

export interface ClientOptions {
  readonly onApproval?: ApprovalGate;
  readonly onQuestion?: QuestionGate;
  readonly administration?: Administration;
  /** What a relative or missing `cwd` starts from. Default: the current directory. */
  readonly base?: string;
  /** For the agents that the client starts. Default: this process's. */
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

const anyOf = (...signals: (AbortSignal | undefined)[]): AbortSignal =>
  AbortSignal.any(signals.filter((signal) => signal !== undefined));

export function callerSide(backend: Backend, { base, env = process.env }: ClientOptions = {}): CallerSide {
  return {
    path: (given) => expandPath(given, base),
    // Inside a tree, a child gets the root caller's environment.
    environment: () => (backend.inside ? {} : { ...env }),
  };
}

export function handleOf(orchestrator: Orchestrator, { job, steered }: Results["start"]): JobHandle {
  return {
    ...job,
    steered,
    events: (options) => orchestrator.events(job.id, options),
    wait: (options) => orchestrator.wait(job.id, options),
    cancel: () => orchestrator.cancel(job.id),
  };
}

/** The core cuts a long reply, so that its own memory stays flat. The rest is in the events. */
export async function withWholeReply(backend: Backend, job: Job, signal?: AbortSignal): Promise<Job> {
  const reports = await Promise.all(job.reports.map((report) => withWholeReply(backend, report, signal)));
  if (!job.truncated) return { ...job, reports };
  const join = replyJoiner();
  const messages = { id: job.id, after: 0, follow: false, own: true, types: ["message"] };
  let reply = "";
  for await (const event of readEvents(backend, messages, signal)) if (event.type === "message") reply += join(event);
  return { ...job, reports, reply, truncated: false };
}

/** The Orchestrator, the same over an in-process core and over the socket. */
export function orchestratorOver(
  backend: Backend,
  { onApproval, onQuestion, administration = NO_ADMINISTRATION, ...place }: ClientOptions = {},
): Orchestrator {
  const caller = callerSide(backend, place);

  async function start(options: StartOptions): Promise<JobHandle> {
    const { signal, inbox } = options;
    if (signal?.aborted) throw errorOf(NOT_STARTED);
    const { job, steered } = await withdrawable(backend, startParams(options, caller), signal, (params) =>
      backend.call("start", params),
    );
    // A job that was steered already has its gate, and so has one inside a tree.
    const isGate = !inbox && !steered && !backend.inside;
    // When the connection ends, this caller has gone. Whoever waits on the job learns that from the wait.
    if (isGate || signal) gateAndCancel(job.id, isGate, signal).catch(() => {});
    return handleOf(orchestrator, { job, steered });
  }

  /** Until the job has settled, answers its tree's approvals and questions if `isGate`, and cancels the job if the signal fires. */
  async function gateAndCancel(id: string, isGate: boolean, signal: AbortSignal | undefined): Promise<void> {
    const cancel = (): void => void orchestrator.cancel(id).catch(() => {});
    if (signal?.aborted) return cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const see = bothGates(
        approvalGate(orchestrator, onApproval ? "callback" : NOBODY.there, onApproval ?? (() => "deny")),
        questionGate(orchestrator, onQuestion ? "callback" : NOBODY.there, async (...asked) =>
          onQuestion ? Promise.try(onQuestion, ...asked).catch(() => null) : null,
        ),
      );
      for await (const event of readEvents(backend, { id, after: 0, follow: true, types: GATE_EVENTS }))
        if (isGate) see(event);
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  async function read(
    ids: string[],
    until: "now" | "any" | "all",
    { replyLimit, orUnreachable }: WaitOptions,
    signal?: AbortSignal,
  ): Promise<Job[]> {
    const jobs = await backend.call("jobs", { ids, until, replyLimit, orUnreachable }, signal);
    return replyLimit === undefined ? Promise.all(jobs.map((job) => withWholeReply(backend, job, signal))) : jobs;
  }

  async function wait(
    which: string | readonly string[],
    options: WaitOptions & { any?: boolean } = {},
  ): Promise<Job | Job[]> {
    const ids = [which].flat();
    const timeout = options.timeout === undefined ? undefined : timeoutInMillis(options.timeout);
    const deadline = timeout === undefined ? undefined : AbortSignal.timeout(timeout);
    const silence = new AbortController();
    using _ = timeout === undefined ? undefined : backend.whenSilent?.(timeout, (error) => silence.abort(error));
    const until = options.any ? "any" : "all";
    const jobs = await read(ids, until, options, anyOf(options.signal, deadline)).catch((error: unknown) => {
      if (!deadline?.aborted || error !== deadline.reason) throw error;
      return read(ids, "now", options, anyOf(options.signal, silence.signal));
    });
    return typeof which === "string" ? jobs[0]! : jobs;
  }

  async function waitForPlan(id: string, { until = "ended", timeout, signal }: PlanWaitOptions = {}): Promise<Plan> {
    const [cwd, deadline] = [
      caller.path("."),
      timeout === undefined ? undefined : AbortSignal.timeout(timeoutInMillis(timeout)),
    ];
    return backend.call("readPlan", { id, cwd, until }, anyOf(signal, deadline)).catch((error: unknown) => {
      if (!deadline?.aborted || error !== deadline.reason) throw error;
      return backend.call("readPlan", { id, cwd, until: "now" }, signal);
    });
  }

  const orchestrator: Orchestrator = {
    ...plainMethods((method, params) => backend.call(method as Method, params), caller),
    ...administration,
    inside: backend.inside,
    run: start,
    send: (conversation, options) => start({ ...options, conversation }),
    resume: (id, options) => start({ ...options, resume: id }),
    result: async (id, options = {}) => (await read([id], "now", options))[0]!,
    wait: wait as Orchestrator["wait"],
    waitForPlan,
    events: (id, { after = 0, follow = true, types, signal } = {}) =>
      readEvents(backend, { id, after, follow, types }, signal),
    attach: attachOver(backend),
    async *export(id, format) {
      let place: Params<"export">["place"];
      do {
        const page = await backend.call("export", { id, format, place });
        yield page.text;
        ({ place } = page);
      } while (place);
    },
    verify: async (receipt, { key } = {}) => (await import("./verify.ts")).verify(receipt, key),
    close: () => backend.close(),
    [Symbol.asyncDispose]: () => backend.close(),
  };
  return orchestrator;
}
