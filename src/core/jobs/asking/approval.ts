import { randomBytes } from "node:crypto";
import type { PermissionRequest } from "../../../../adapters/agents/adapter.ts";
import { type ApprovalCommand, approvalMachine, type Verdict } from "../../../../machines/approval.ts";
import type { Approval, GrantScope } from "../../../../machines/domain/approval.ts";
import { NOBODY } from "../../../../machines/domain/question.ts";
import { labelOf } from "../../../text/label.ts";
import { describeScopes } from "../../policy/grants.ts";
import { reliesOnGate } from "../../policy/mode.ts";
import type { Ruling } from "../../policy/ruling.ts";
import type { Operation } from "../../runtime/actor.ts";
import type { Step } from "../../runtime/step.ts";
import type { LiveApproval, LiveJob } from "../live/live-job.ts";
import { amendConversation } from "../store-job.ts";
import { type AskingServices, failInTheEnd, holdClocks, noteDenial, rootConversationOf } from "./asking.ts";

export interface Asker {
  /** Is called in the step that gives the verdict. */
  readonly deliver: (verdict: Verdict) => Operation<never> | void;
  /** Rules on the request again, as things are now. Never call it within a step. */
  readonly ruleAgain?: () => Promise<Ruling> | Ruling;
}

/** A title can be the model's own description, so a command is always shown as it would run. SCV and hosts write their own. */
function mainPart({ kind, command, title, paths, risk, elsewhere }: PermissionRequest, cwd: string): string {
  if (kind === "tests") return title;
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
export function raiseApproval(
  step: Step,
  { interpreter, approvals, notifier }: AskingServices,
  job: LiveJob,
  request: PermissionRequest,
  ruled: Ruling,
  asker: Asker,
): LiveApproval {
  const [{ conversation, depth }, timeout, now] = [job.row, job.settings.limits.approvalTimeout, interpreter.now()];
  const { kind, tool, risk, toolCallId, command, paths, besides, input, content, elsewhere, host } = request;
  const { verdict: ruling, always = [] } = ruled;
  const approval: Approval = {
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
  };
  const { id } = approval;
  const scanned = ruling !== null || elsewhere !== undefined || host !== undefined;
  step.journal.approvals.insert({ id, job: job.id, pending: true, scanned, approval });
  job.emit({ type: "approval_requested", approval });
  const actor: LiveApproval["actor"] = interpreter.spawn(approvalMachine, {
    input: { id, ruling, timeout, offersAlways: always.length > 0 },
    // Under the child, which is who waits: the job may have settled by the time its agent asks.
    parent: job.conversation.child.actor.scope,
    project(current, { context: { verdict } }) {
      if (!verdict) return;
      approvals.delete(id);
      job.approvals.delete(id);
      storeVerdict(current, job, approval, verdict);
    },
    perform(order: ApprovalCommand, current) {
      if (order.type === "refuse") throw new Error(`An answer was sent unchecked: ${order.failure.message}`);
      if (order.type === "grant") return grant(current, job, always);
      if (order.type === "deliver") return asker.deliver(actor.snapshot.context.verdict!);
      return holdClocks(job, order.type === "holdClocks");
    },
    onFailure: (failure) => job.fail(failure),
  });
  async function reconsider(): Promise<void> {
    const verdict = (await asker.ruleAgain?.())?.verdict;
    if (verdict?.answer === "allow") actor.send({ type: "answer", answer: "allow", by: verdict.by });
  }
  const live = { job, record: approval, actor, reconsider };
  approvals.set(id, live);
  job.approvals.set(id, live);
  if (!ruling) notifier.tell(step, job, () => ({ type: "approval_requested", approval }));
  return live;
}

function storeVerdict(step: Step, job: LiveJob, asked: Approval, { answer, by, always, reason }: Verdict): void {
  const { approvals, jobs } = step.journal;
  const approval = { ...asked, answer, answeredBy: by, granted: always, reason };
  approvals.update(asked.id, { pending: false, approval });
  job.emit({ type: "approval_resolved", approval });
  if (answer !== "deny") return;
  jobs.update(job.id, { denied: jobs.get(job.id)!.denied + 1 });
  noteDenial(step, job, { summary: asked.summary, by, reason });
  const isUnasked = by === NOBODY.there || (by === NOBODY.canBeAsked && reliesOnGate(job.settings.approve));
  // A verdict says whether the work stands without changed tests, and programs try many hosts that they can do without.
  if (isUnasked && asked.kind !== "tests" && asked.host === undefined) failInTheEnd(step, job, asked.summary);
}

function grant(step: Step, job: LiveJob, scopes: readonly GrantScope[]): void {
  const { id, settings } = step.journal.conversations.get(rootConversationOf(job))!;
  const added = scopes.map((scope) => ({ scope, mode: job.settings.approve }));
  amendConversation(step, id, { grants: [...(settings.grants ?? []), ...added] });
}
