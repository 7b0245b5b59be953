import { randomBytes } from "node:crypto";
import * as Effect from "effect/Effect";
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { storable } from "../../../adapters/journal/store.ts";
import { WITHDRAWN } from "../../../machines/approval.ts";
import { type ApprovalCommand, type ApprovalEvent, approvalMachine, type Verdict } from "../../../machines/approval.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import { runsOwnWork } from "../../../machines/job-parts/setup.ts";
import type { Actor, Task } from "../actor.ts";
import { findAgent } from "../config/agents.ts";
import { isUngoverned, launchRequest } from "../policy/launch.ts";
import { rootsOf } from "../policy/roots.ts";
import { ruleOn } from "../policy/rule-on.ts";
import { type Policy, rule } from "../policy/ruling.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

type Deliver = (answer: Verdict["answer"]) => Task<never> | void;

const UNREADABLE: Verdict = { answer: "deny", by: "unreadable request" };

function policyFor({ journal }: Supervisor, job: LiveJob): Policy {
  const { settings, config, conversation } = job;
  return { approve: settings.approve, roots: rootsOf(journal, job), rules: config.rules, cwd: conversation.cwd };
}

/** Only a job that has its turn, or waits for its agent's own work, may be allowed anything, whatever the rules say. */
function verdictByState({ actor: { snapshot } }: LiveJob): Verdict | undefined {
  if (snapshot.matches("stopping")) return WITHDRAWN;
  const atWork = snapshot.matches("running") || (runsOwnWork(snapshot.context) && !snapshot.context.cut);
  return atWork ? undefined : { answer: "deny", by: "no turn" };
}

/** Puts an agent's request to the rules, outside any step since they read files, and then to the gate. */
export function askGate(
  supervisor: Supervisor,
  job: LiveJob,
  asked: PermissionRequest,
  signal?: AbortSignal,
): Promise<Verdict["answer"]> {
  const { promise, resolve } = Promise.withResolvers<Verdict["answer"]>();
  const request = storable(asked, supervisor.secrets.hide) as PermissionRequest;
  function raise(ruling: Verdict | null): void {
    const verdict = verdictByState(job) ?? (signal?.aborted ? WITHDRAWN : ruling);
    const { actor } = new LiveApproval(supervisor, job, request, verdict, (answer) =>
      Effect.sync(() => resolve(answer)),
    );
    signal?.addEventListener("abort", () => actor.send({ type: "withdraw" }));
  }
  const record = (ruling: Verdict | null): void =>
    supervisor.interpreter.step(
      () => raise(ruling),
      () => resolve("deny"),
    );
  try {
    // A ruling that is known at once keeps its place among the agent's other output.
    const ruling = ruleOn(() => supervisor.threads(), request, policyFor(supervisor, job), signal);
    if (ruling instanceof Promise) ruling.then(record, () => record(UNREADABLE));
    else record(ruling);
  } catch {
    record(UNREADABLE);
  }
  return promise;
}

/** Call within a step. */
export function recordRefusal(supervisor: Supervisor, job: LiveJob, request: PermissionRequest, by: string): void {
  new LiveApproval(supervisor, job, request, { answer: "deny", by }, () => {});
}

/** Asks whether a job may start an agent that has a price, or cannot enforce its mode. No mode agrees to a price. */
export function askConsent(supervisor: Supervisor, job: LiveJob, prompt: readonly ContentBlock[]): void {
  const request = supervisor.secrets.hideIn(launchRequest(job, supervisor.secrets.hideIn(prompt)));
  const ungoverned = isUngoverned(findAgent(job.config, job.row.agent), job.settings, job.above !== undefined);
  // A launch names no path and no command, so this ruling reads no file.
  const ruling = ungoverned ? rule(request, policyFor(supervisor, job)) : null;
  new LiveApproval(supervisor, job, request, ruling, (answer) =>
    job.actor.send({ type: "consent", given: answer === "allow" }),
  );
}

/** A title can be the model's own description, so a command is always shown as it would run. SCV and hosts write their own. */
function summarize({ command, title, paths, risk, elsewhere }: PermissionRequest): string {
  if ((risk !== undefined || elsewhere) && title.includes(command ?? "")) return title;
  if (command !== null) return command;
  const unnamed = paths.filter((path) => !title.includes(path));
  return unnamed.length === 0 ? title : `${title} (${unnamed.join(", ")})`;
}

/** Carries out what the approval's chart decides. Even an approval that a rule settles at once is recorded. */
export class LiveApproval {
  readonly #deliver: Deliver;
  readonly job: LiveJob;
  readonly record: Approval;
  readonly actor: Actor<typeof approvalMachine, ApprovalEvent>;

  constructor(
    supervisor: Supervisor,
    job: LiveJob,
    request: PermissionRequest,
    ruling: Verdict | null,
    deliver: Deliver,
  ) {
    const { interpreter, journal, projection } = supervisor;
    const { conversation, depth } = job.row;
    const { kind, tool, risk, toolCallId, command, paths, input, content, elsewhere } = request;
    this.job = job;
    this.#deliver = deliver;
    const approval = (this.record = {
      id: `approval-${randomBytes(8).toString("hex")}`,
      job: job.id,
      conversation,
      depth,
      kind,
      summary: `[${conversation} depth ${depth}] ${summarize(request)}`,
      tool,
      risk,
      toolCallId,
      command,
      paths,
      input,
      content,
      cwd: elsewhere ?? job.conversation.cwd,
      createdAt: new Date(interpreter.now()).toISOString(),
      answer: ruling?.answer ?? null,
      answeredBy: ruling?.by ?? null,
    });
    const scanned = ruling !== null || elsewhere !== undefined;
    journal.approvals.insert({ id: approval.id, job: job.id, pending: true, scanned, approval });
    supervisor.record(job, { type: "approval_requested", approval });
    this.actor = interpreter.spawn(approvalMachine, {
      input: { ruling, timeout: job.settings.limits.approvalTimeout },
      // Under the child, which is who waits: the job may have settled by the time its agent asks.
      parent: job.conversation.child.actor.scope,
      project: (now) => projection.approval(this, now),
      perform: (order: ApprovalCommand) => this.#perform(order),
      onFailure: (failure) => job.actor.send({ type: "stop", outcome: failed(failure), force: true }),
    });
    supervisor.approvals.set(approval.id, this);
    job.approvals.set(approval.id, this);
    if (!ruling) supervisor.notifier.tell(job, () => ({ type: "approval_requested", approval }));
  }

  #perform({ type }: ApprovalCommand): Task<never> | void {
    if (type === "deliver") return this.#deliver(this.actor.snapshot.context.verdict?.answer ?? "deny");
    for (const job of this.job.lineage)
      job.actor.send({ type: type === "holdClocks" ? "hold" : "release", asking: job === this.job });
  }
}
