import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import type { Approval, Decision } from "../machines/domain/approval.ts";
import type { Event } from "../machines/domain/events.ts";
import { AgentctlError, messageOf } from "../machines/domain/failure.ts";
import type { Question, Reply } from "../machines/domain/question.ts";
import type { Diagnostic } from "./api/diagnostic.ts";
import type { ConnectOptions, OrchestratorOptions } from "./api/options.ts";
import type {
  Attachment,
  AttachOptions,
  EventOptions,
  Orchestrator,
  PlanWaitOptions,
  ResumeOptions,
  RunOptions,
  SendOptions,
  StartOptions,
  WaitOptions,
} from "./api/orchestrator.ts";
import type { Plan } from "./api/plan-records.ts";
import type { Job, Snapshot } from "./api/records.ts";
import { startAny } from "./api/start-any.ts";
import { connect, createOrchestrator } from "./index.ts";

type Result<A, R = never> = Effect.Effect<A, AgentctlError, R>;
type Unsignalled<Options> = Omit<Options, "signal">;

/** The methods in which scopes, streams and interruption take the place of signals and iterators. */
interface Adapted {
  /** Succeeds once the job is stored. If it has not settled when the scope closes, it is cancelled. */
  run(options: Unsignalled<RunOptions>): Result<Job, Scope.Scope>;
  send(conversation: string, options: Unsignalled<SendOptions>): Result<Job, Scope.Scope>;
  resume(id: string, options?: Unsignalled<ResumeOptions>): Result<Job, Scope.Scope>;
  /** Starts a job that belongs to no scope. With a `conversation`, it is that one's next turn. */
  detached(
    options: Unsignalled<RunOptions> | (Unsignalled<SendOptions> & { readonly conversation: string }),
  ): Result<Job>;
  /** Interruption ends the wait, not the job. */
  wait(job: string, options?: Unsignalled<WaitOptions>): Result<Job>;
  wait(jobs: readonly string[], options?: Unsignalled<WaitOptions> & { readonly any?: boolean }): Result<Job[]>;
  waitForPlan(id: string, options?: Unsignalled<PlanWaitOptions>): Result<Plan>;
  export(id: string, format: "md" | "jsonl"): Stream.Stream<string, AgentctlError>;
  events(id: string | null, options?: Unsignalled<EventOptions>): Stream.Stream<Event, AgentctlError>;
  /** Holds the conversation until the scope closes. */
  attach(
    conversation: string,
    options?: AttachOptions,
  ): Result<Snapshot & { readonly lost: Result<never> }, Scope.Scope>;
  testAgent(
    name: string,
    options?: Pick<RunOptions, "timeout" | "confirmCost">,
  ): Stream.Stream<Diagnostic, AgentctlError>;
  doctor(): Stream.Stream<Diagnostic, AgentctlError>;
}

/** Every other method only returns an Effect in place of its promise. The layer does the closing. */
type Lifted = {
  readonly [
    Name in keyof Orchestrator as Exclude<Name, keyof Adapted | "inside" | "close" | symbol>
  ]: Orchestrator[Name] extends (...args: infer Args) => Promise<infer Value>
    ? (...args: Args) => Result<Value>
    : never;
};

/** The Orchestrator's methods. */
interface Service extends Lifted, Adapted {}

type WithGate<Options, R> = Omit<Options, "onApproval" | "onQuestion"> & {
  /** It is interrupted if the request is answered elsewhere or withdrawn. A failure denies. */
  readonly onApproval?: (approval: Approval) => Effect.Effect<Decision, unknown, R>;
  /** The same for a question. A failure declines. */
  readonly onQuestion?: (question: Question, problem?: string) => Effect.Effect<Reply, unknown, R>;
};

function typed(error: unknown): AgentctlError {
  return error instanceof AgentctlError
    ? error
    : new AgentctlError("internal.error", messageOf(error), { cause: error });
}

const attempt = <A>(work: (signal: AbortSignal) => Promise<A>): Result<A> =>
  Effect.tryPromise({ try: work, catch: typed });

const stream = <A>(open: (signal: AbortSignal) => AsyncIterable<A>): Stream.Stream<A, AgentctlError> =>
  Stream.unwrap(Effect.map(Effect.abortSignal, (signal) => Stream.fromAsyncIterable(open(signal), typed)));

function serviceOver(orchestrator: Orchestrator): Service {
  const methods = Object.entries(orchestrator).filter(([name]) => name !== "inside" && name !== "close");
  const lifted = methods.map(([name, method]) => [
    name,
    (...args: unknown[]) => attempt(() => (method as (...given: unknown[]) => Promise<unknown>)(...args)),
  ]);
  const detached = (options: StartOptions): Result<Job> =>
    attempt(async () => {
      const handle = await startAny(orchestrator, options);
      return Object.fromEntries(Object.entries(handle).filter(([, value]) => typeof value !== "function")) as Job;
    });
  // Acquiring cannot be interrupted, so no job can be stored without its finalizer.
  const scoped = (start: Result<Job>): Result<Job, Scope.Scope> =>
    Effect.acquireRelease(start, ({ id }) => Effect.ignore(attempt(() => orchestrator.cancel(id))));
  const held = ({ conversation, cursor, jobs, approvals, questions, lost }: Attachment) => ({
    conversation,
    cursor,
    jobs,
    approvals,
    questions,
    lost: Effect.flatMap(
      Effect.promise(() => lost),
      (error) => Effect.fail(typed(error)),
    ),
  });
  return {
    ...(Object.fromEntries(lifted) as Lifted),
    detached,
    run: (options) => scoped(detached(options)),
    send: (conversation, options) => scoped(detached({ ...options, conversation })),
    resume: (id, options) => scoped(detached({ ...options, resume: id })),
    wait: ((which: string, options?: WaitOptions) =>
      attempt((signal) => orchestrator.wait(which, { ...options, signal }))) as Service["wait"],
    waitForPlan: (id, options) => attempt((signal) => orchestrator.waitForPlan(id, { ...options, signal })),
    events: (id, options) => stream((signal) => orchestrator.events(id, { ...options, signal })),
    attach: (id, options) =>
      Effect.acquireRelease(
        attempt(() => orchestrator.attach(id, options)),
        (attachment) => Effect.ignore(attempt(() => attachment.detach())),
      ).pipe(Effect.map(held)),
    testAgent: (name, options) => stream((signal) => orchestrator.testAgent(name, { ...options, signal })),
    export: (id, format) => stream(() => orchestrator.export(id, format)),
    doctor: () => stream(() => orchestrator.doctor()),
  };
}

const acquire = Effect.fnUntraced(function* <R>(
  { onApproval, onQuestion }: WithGate<object, R>,
  open: (gates: Pick<ConnectOptions, "onApproval" | "onQuestion">) => Promise<Orchestrator>,
) {
  const services = yield* Effect.context<R>();
  const asGate = <Asked, Given>(
    decide: ((asked: Asked, problem?: string) => Effect.Effect<Given, unknown, R>) | undefined,
  ) =>
    decide &&
    ((asked: Asked, signal: AbortSignal, problem?: string) =>
      Effect.runPromiseWith(services)(decide(asked, problem), { signal }));
  const opening = attempt(() => open({ onApproval: asGate(onApproval), onQuestion: asGate(onQuestion) }));
  return serviceOver(
    yield* Effect.acquireRelease(opening, (orchestrator) => Effect.promise(() => orchestrator.close())),
  );
});

export class Agents extends Context.Service<Agents, Service>()("agentctl/Agents") {
  /** Supervises agents in this process, for as long as the layer lives. */
  static layer<R = never>(options: WithGate<OrchestratorOptions, R> = {}): Layer.Layer<Agents, AgentctlError, R> {
    return Layer.effect(
      Agents,
      acquire(options, ({ onApproval, onQuestion }) => createOrchestrator({ ...options, onApproval, onQuestion })),
    );
  }

  /** The same service on the user's daemon. */
  static layerDaemon<R = never>(options: WithGate<ConnectOptions, R> = {}): Layer.Layer<Agents, AgentctlError, R> {
    return Layer.effect(
      Agents,
      acquire(options, ({ onApproval, onQuestion }) => connect({ ...options, onApproval, onQuestion })),
    );
  }
}
