import { randomBytes } from "node:crypto";
import * as Effect from "effect/Effect";
import { type ApprovalCommand, type ApprovalEvent, approvalMachine, type Verdict } from "../../../machines/approval.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { findAgent } from "../config/agents.ts";
import type { Actor, Task } from "../interpreter.ts";
import { isUngoverned, launchRequest } from "../policy/launch.ts";
import { rootsOf } from "../policy/roots.ts";
import { type Request, rule } from "../policy/ruling.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

export function askGate(
  supervisor: Supervisor,
  job: LiveJob,
  request: Request,
  signal?: AbortSignal,
): Promise<Verdict["answer"]> {
  return new Promise((resolve) => {
    supervisor.interpreter.step(() => {
      const approval = new LiveApproval(supervisor, job, request, (answer) => Effect.sync(() => resolve(answer)));
      signal?.addEventListener("abort", () => approval.actor.send({ type: "withdraw" }));
    });
  });
}

export function recordRefusal(supervisor: Supervisor, job: LiveJob, request: Request, by: string): void {
  supervisor.interpreter.step(() => new LiveApproval(supervisor, job, request, () => {}, { answer: "deny", by }));
}

/** Asks whether a job may start an agent that has a price, or cannot enforce its mode. No mode agrees to a price. */
export function askConsent(supervisor: Supervisor, job: LiveJob, prompt: readonly ContentBlock[]): void {
  const deliver = (answer: Verdict["answer"]): void => job.actor.send({ type: "consent", given: answer === "allow" });
  const request = supervisor.secrets.hideIn(launchRequest(job, prompt));
  const ungoverned = isUngoverned(findAgent(job.config, job.row.agent), job.settings, job.above !== undefined);
  new LiveApproval(supervisor, job, request, deliver, ungoverned ? rulingOn(supervisor, job, request) : null);
}

function rulingOn({ journal }: Supervisor, job: LiveJob, request: Request): Verdict | null {
  const { snapshot } = job.actor;
  if (snapshot.matches("stopping")) return { answer: "withdrawn", by: "agentctl" };
  if (!snapshot.matches("running") && !snapshot.matches("awaitingConsent")) return { answer: "deny", by: "no turn" };
  const policy = {
    approve: job.settings.approve,
    roots: rootsOf(journal, job),
    rules: job.config.rules,
    cwd: job.conversation.cwd,
  };
  try {
    return rule(request, policy);
  } catch {
    // Such as a path of a million parts. One agent's request must not halt the supervisor.
    return { answer: "deny", by: "unreadable request" };
  }
}

/** A title can be the model's own description, so a command is always shown as it would run. SCV and hosts write their own. */
function summarize({ command, title, paths, risk, elsewhere }: Request): string {
  if ((risk !== undefined || elsewhere) && title.includes(command ?? "")) return title;
  if (command !== null) return command;
  const unnamed = paths.filter((path) => !title.includes(path));
  return unnamed.length === 0 ? title : `${title} (${unnamed.join(", ")})`;
}

/** Carries out what the approval's chart decides. Even one that a rule settles at once is recorded. */
export class LiveApproval {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  readonly record: Approval;
  readonly #deliver: (answer: Verdict["answer"]) => Task<never> | void;
  readonly actor: Actor<typeof approvalMachine, ApprovalEvent>;

  constructor(
    supervisor: Supervisor,
    job: LiveJob,
    request: Request,
    deliver: (answer: Verdict["answer"]) => Task<never> | void,
    ruling = rulingOn(supervisor, job, request),
  ) {
    const { interpreter, journal } = (this.#supervisor = supervisor);
    const { conversation, depth } = job.row;
    this.#job = job;
    this.#deliver = deliver;
    const approval = (this.record = {
      id: `approval-${randomBytes(8).toString("hex")}`,
      job: job.id,
      conversation,
      depth,
      kind: request.kind,
      summary: `[${conversation} depth ${depth}] ${summarize(request)}`,
      tool: request.tool,
      risk: request.risk,
      toolCallId: request.toolCallId,
      command: request.command,
      paths: request.paths,
      input: request.input,
      content: request.content,
      cwd: request.elsewhere ?? job.conversation.cwd,
      createdAt: new Date(interpreter.now()).toISOString(),
      answer: ruling?.answer ?? null,
      answeredBy: ruling?.by ?? null,
    });
    journal.approvals.insert({
      id: approval.id,
      job: job.id,
      pending: true,
      scanned: ruling !== null || request.elsewhere !== undefined,
      approval,
    });
    if (!ruling) supervisor.notifier.tell(job, () => ({ type: "approval_requested", approval }));
    supervisor.record(job, { type: "approval_requested", approval });
    supervisor.approvals.set(approval.id, this);
    job.approvals.add(this);
    this.actor = interpreter.spawn(approvalMachine, {
      input: { ruling, timeout: job.settings.limits.approvalTimeout },
      // Under the child, which is who waits: the job may have settled by the time its agent asks.
      parent: job.conversation.child.actor.scope,
      perform: (command: ApprovalCommand) => this.#perform(command),
    });
  }

  #perform(command: ApprovalCommand): Task<never> | void {
    const job = this.#job;
    if (command.type !== "resolve") {
      for (const ancestor of job.lineage)
        ancestor.actor.send({ type: command.type === "holdClocks" ? "hold" : "release" });
      return job.noteAsking(command.type === "holdClocks" ? 1 : -1);
    }
    const { journal, approvals } = this.#supervisor;
    const approval = { ...this.record, answer: command.answer, answeredBy: command.by };
    journal.approvals.update(approval.id, { pending: false, approval });
    if (command.answer === "deny") journal.jobs.update(job.id, { denied: journal.jobs.get(job.id)!.denied + 1 });
    this.#supervisor.record(job, { type: "approval_resolved", approval });
    approvals.delete(approval.id);
    job.approvals.delete(this);
    return this.#deliver(command.answer);
  }
}
