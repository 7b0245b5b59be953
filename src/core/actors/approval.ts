import { randomBytes } from "node:crypto";
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { type ApprovalCommand, type ApprovalEvent, approvalMachine, type Verdict } from "../../../machines/approval.ts";
import type { Approval, GrantScope } from "../../../machines/domain/approval.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import { labelOf } from "../../text/label.ts";
import type { Actor, Task } from "../actor.ts";
import { describeScopes } from "../policy/grants.ts";
import type { Ruling } from "../policy/ruling.ts";
import type { Supervisor } from "../supervisor.ts";
import { holdClocks, rootConversationOf } from "./asking.ts";
import type { LiveJob } from "./job.ts";

export interface Asker {
  /** Is called within the step that gives the verdict. */
  readonly deliver: (verdict: Verdict) => Task<never> | void;
  /** Rules on the request again, as things are now. Never call it within a step. */
  readonly ruleAgain?: () => Promise<Ruling> | Ruling;
}

/** A title can be the model's own description, so a command is always shown as it would run. SCV and hosts write their own. */
function mainPart({ command, title, paths, risk, elsewhere }: PermissionRequest, cwd: string): string {
  if ((risk !== undefined || elsewhere) && title.includes(command ?? "")) return title;
  if (command !== null) return command;
  const isNamed = (path: string): boolean =>
    title.includes(path) || (path.startsWith(`${cwd}/`) && title.endsWith(` ${path.slice(cwd.length + 1)}`));
  const unnamed = paths.filter((path) => !isNamed(path));
  return unnamed.length === 0 ? title : `${title} (${unnamed.join(", ")})`;
}

export function summarize(request: PermissionRequest, cwd: string): string {
  const { besides = [] } = request;
  return mainPart(request, cwd) + (besides.length > 0 ? ` (with ${besides.join(", and ")})` : "");
}

/** Carries out what the approval's chart decides. Even an approval that a rule settles at once is recorded. */
export class LiveApproval {
  readonly #supervisor: Supervisor;
  readonly #asker: Asker;
  readonly #scopes: readonly GrantScope[];
  readonly job: LiveJob;
  readonly record: Approval;
  readonly actor: Actor<typeof approvalMachine, ApprovalEvent>;

  constructor(supervisor: Supervisor, job: LiveJob, request: PermissionRequest, ruled: Ruling, asker: Asker) {
    const { interpreter, journal, projection } = (this.#supervisor = supervisor);
    const [{ conversation, depth }, timeout, now] = [job.row, job.settings.limits.approvalTimeout, interpreter.now()];
    const { kind, tool, risk, toolCallId, command, paths, besides, input, content, elsewhere, host } = request;
    const { verdict: ruling, always = [] } = ruled;
    this.job = job;
    this.#asker = asker;
    this.#scopes = always;
    const approval = (this.record = {
      id: `approval-${randomBytes(8).toString("hex")}`,
      job: job.id,
      conversation,
      depth,
      kind,
      summary: `${labelOf(job.row)} ${summarize(request, job.conversation.cwd)}`,
      tool,
      risk,
      toolCallId,
      command,
      paths,
      besides,
      host,
      input,
      content,
      cwd: elsewhere ?? job.conversation.cwd,
      createdAt: new Date(now).toISOString(),
      expiresAt: ruling ? undefined : new Date(now + timeout).toISOString(),
      always: always.length > 0 ? describeScopes(always) : undefined,
      answer: ruling?.answer ?? null,
      answeredBy: ruling?.by ?? null,
    });
    const scanned = ruling !== null || elsewhere !== undefined || host !== undefined;
    journal.approvals.insert({ id: approval.id, job: job.id, pending: true, scanned, approval });
    supervisor.record(job, { type: "approval_requested", approval });
    this.actor = interpreter.spawn(approvalMachine, {
      input: { id: approval.id, ruling, timeout, offersAlways: always.length > 0 },
      // Under the child, which is who waits: the job may have settled by the time its agent asks.
      parent: job.conversation.child.actor.scope,
      project: (snapshot) => projection.approval(this, snapshot),
      perform: (order: ApprovalCommand) => this.#perform(order),
      onFailure: (failure) => job.actor.send({ type: "stop", outcome: failed(failure), force: true }),
    });
    supervisor.approvals.set(approval.id, this);
    job.approvals.set(approval.id, this);
    if (!ruling) supervisor.notifier.tell(job, () => ({ type: "approval_requested", approval }));
  }

  /** Allows the request if a grant has come to cover it. Never call this within a step. */
  async reconsider(): Promise<void> {
    const verdict = (await this.#asker.ruleAgain?.())?.verdict;
    if (verdict?.answer === "allow") this.actor.send({ type: "answer", answer: "allow", by: verdict.by });
  }

  #perform(command: ApprovalCommand): Task<never> | void {
    switch (command.type) {
      case "holdClocks":
      case "releaseClocks":
        return holdClocks(this.job, command.type === "holdClocks");
      case "grant":
        return this.#grant();
      case "deliver":
        return this.#asker.deliver(this.actor.snapshot.context.verdict!);
      case "refuse":
        throw new Error(`An answer was sent unchecked: ${command.failure.message}`);
    }
  }

  #grant(): void {
    const { conversations } = this.#supervisor.journal;
    const { id, settings } = conversations.get(rootConversationOf(this.job))!;
    const added = this.#scopes.map((scope) => ({ scope, mode: this.job.settings.approve }));
    conversations.update(id, { settings: { ...settings, grants: [...(settings.grants ?? []), ...added] } });
  }
}
