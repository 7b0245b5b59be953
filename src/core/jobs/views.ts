import type { Checkpoint } from "../../../adapters/agents/transport.ts";
import { type ConversationRow, restingState } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { textOf } from "../../../machines/domain/content.ts";
import { turnSettingsOf } from "../../../machines/domain/turn-settings.ts";
import { sumUsage } from "../../../machines/domain/usage.ts";
import type { Conversation, Job } from "../../api/records.ts";
import { cutToBytes, replyJoiner } from "../../api/reply.ts";
import { costOf } from "../policy/cost.ts";
import { describeScope } from "../policy/grants.ts";
import { verdictsOf } from "../policy/verdicts.ts";
import type { JournalReader } from "../runtime/step.ts";
import type { Services } from "../services.ts";
import { ownWorkspaceOf } from "../workspaces/find-workspace.ts";
import { presentOf } from "./activity.ts";
import { continuationsIn, inChargeOf, isResumable, jobsUpTo, lastJobOfWork } from "./continuing/chain.ts";
import { heldWith } from "./continuing/held.ts";
import type { LiveJob } from "./live/live-job.ts";
import type { Registry } from "./live/registry.ts";
import { outcomeOfWork } from "./outcome.ts";

export type ViewSources = Pick<Services, "journal" | "interpreter"> & Pick<Registry, "jobs" | "conversations">;

/** Bytes of each reply in a list. */
export const PREVIEW = 1024;

const NAMED_CHILDREN = 10;

const iso = (time: number): string => new Date(time).toISOString();

const isDormant = (job: LiveJob | undefined): boolean =>
  job?.subtree.some(({ actor }) => actor.snapshot.hasTag("asleep")) ?? false;

function worktreeOf(workspace: WorkspaceRow | undefined): Job["worktree"] {
  return workspace?.worktree && !workspace.discarded
    ? { path: workspace.path, branch: workspace.worktree.branch }
    : null;
}

export function planOf(journal: JournalReader, workspace: WorkspaceRow | undefined): string | undefined {
  const task = workspace?.settings.task;
  return task && journal.plans.get(task.plan)?.id;
}

/** What the user's checkout has of it. A turn that is under way may change more. */
function standingOf(
  workspace: WorkspaceRow | undefined,
  working: boolean,
): Pick<Conversation, "applied" | "inCheckout"> {
  if (!workspace?.settings.inCheckout) return {};
  const { applied, takenOut, pending, outdated, marked = [] } = workspace.settings.inCheckout;
  const isWhole = applied > 0 && takenOut + pending === 0 && !working;
  const remarks = { ...(outdated && { outdated }), ...(marked.length > 0 && { marked }) };
  return { inCheckout: { applied, takenOut, pending, ...remarks }, ...(isWhole && { applied: true }) };
}

/** A later turn outdates it. */
function landingOf(
  journal: JournalReader,
  workspace: WorkspaceRow | undefined,
): Pick<Conversation, "landed" | "landError"> {
  const { after, landed, error } = workspace?.settings.landing ?? {};
  if (after === undefined || after !== lastJobOfWork(journal, workspace!.conversation!)?.id) return {};
  return error ? { landError: error } : { landed };
}

/** Made from the events, so it has whatever was streamed: before a crash, or just after the turn. */
function replyOf(journal: JournalReader, id: string, limit: number): Pick<Job, "reply" | "truncated"> {
  const join = replyJoiner();
  let text = "";
  for (const chunk of journal.events.messagesOf(id)) if ((text += join(chunk)).length > limit) break;
  const reply = cutToBytes(text, limit);
  return { reply, truncated: reply.length < text.length };
}

/** The jobs below it that have failed, of which its own agent may say nothing. */
function failedBelow(subtree: readonly JobRow[], { depth }: JobRow): NonNullable<Job["failedChildren"]> {
  const lastOfEach = new Map(subtree.filter((row) => row.depth > depth).map((row) => [row.conversation, row]));
  return [...lastOfEach.values()]
    .filter(({ error, status, settings }) => error && status !== "cancelled" && !settings.reviews && !settings.handedTo)
    .slice(0, NAMED_CHILDREN)
    .map(({ id, conversation, error }) => ({ job: id, conversation, code: error!.code }));
}

/** After a later turn in a worktree: what all its turns have changed and cost. */
function allWorkOf(journal: JournalReader, row: JobRow): Job["allWork"] {
  const { allChanges: changes } = row.settings;
  if (!changes) return undefined;
  const jobs = jobsUpTo(journal, journal.conversations.get(row.conversation)!).filter(
    ({ createdAt }) => createdAt <= row.createdAt,
  );
  const all = new Map(jobs.flatMap((job) => journal.jobs.subtree(job)).map(({ id, usage }) => [id, usage]));
  return { changes, usage: sumUsage([...all.values()]) };
}

export function jobView(sources: ViewSources, row: JobRow, replyLimit: number, withReports = true): Job {
  const { journal } = sources;
  const subtree = journal.jobs.subtree(row);
  const reports = continuationsIn(subtree, row);
  const inCharge = inChargeOf(row, reports);
  const { placement } = row.settings;
  const handedTo = inCharge === row ? row.settings.handedTo : inCharge.conversation;
  const [failedChildren, allWork] = [failedBelow(subtree, row), allWorkOf(journal, row)];
  const { id, conversation, agent, parent, depth, turn, origin, status, stopReason, settled, error } = row;
  const held = settled ? heldWith(journal, row, subtree) : [];
  const { job: there, worker } = (row.checkpoint ?? {}) as Checkpoint;
  const workspace = ownWorkspaceOf(journal, journal.conversations.get(conversation));
  const plan = planOf(journal, workspace);
  const queued = status === "queued" && journal.jobs.storedPrompt(id);
  return {
    id,
    conversation,
    agent,
    parent,
    depth,
    turn,
    origin,
    status,
    stopReason,
    settled,
    outcome: settled ? outcomeOfWork(row, subtree) : null,
    ...replyOf(journal, id, replyLimit),
    ...(queued && { queuedPrompt: cutToBytes(textOf(queued), PREVIEW) }),
    ...(inCharge.output && { output: inCharge.output.value }),
    worktree: worktreeOf(workspace),
    ...(plan && { plan }),
    ...(row.settings.applied && { applied: row.settings.applied }),
    ...(row.settings.applyError && { applyError: row.settings.applyError }),
    ...(row.settings.changes && { changes: row.settings.changes }),
    // The holder of a token may not read the checkout, whose other changes a record can hold.
    ...(row.settings.changedFiles && !row.settings.grant && { changedFiles: row.settings.changedFiles }),
    ...(row.settings.undone && { undone: true }),
    ...(sources.jobs.get(id)?.actor.snapshot.matches("recording") && { recording: true }),
    ...(allWork && { allWork }),
    ...verdictsOf(inCharge.settings, settled, replyLimit),
    ...(row.settings.reviews && { reviewer: true }),
    ...(failedChildren.length > 0 && { failedChildren }),
    reports: withReports ? reports.map((report) => jobView(sources, report, replyLimit, false)) : [],
    ...(isResumable(journal, row, subtree) && { resumable: true }),
    ...(held.length > 0 && { held }),
    ...(isDormant(sources.jobs.get(id)) && { dormant: true }),
    ...(row.settings.resumes && { resumes: row.settings.resumes }),
    ...(handedTo && { handedTo }),
    ...(row.settings.sandboxed && { sandbox: true }),
    ...(placement.kind === "subagent" && { subagent: true }),
    ...(row.settings.leftRunning && { leftRunning: row.settings.leftRunning }),
    denied: subtree.reduce((sum, { denied }) => sum + denied, 0),
    ...(row.settings.denials && { denials: row.settings.denials }),
    approvalTimeout: row.settings.limits.approvalTimeout,
    usage: {
      own: row.usage,
      total: sumUsage(subtree.map(({ usage }) => usage)),
      unpriced: subtree.filter(({ startedAt, usage }) => startedAt !== null && usage.cost === null).length,
    },
    ...(row.settings.cost && { cost: costOf(row) }),
    ...(placement.url && {
      remote: {
        url: placement.url,
        job: there?.id ?? null,
        unreachable: sources.jobs.get(id)?.outage ?? null,
        ...(worker && { worker }),
      },
    }),
    now: presentOf(sources.interpreter, sources.jobs.get(id)),
    ...(error && { error }),
    createdAt: iso(row.createdAt),
    startedAt: row.startedAt === null ? null : iso(row.startedAt),
    endedAt: row.endedAt === null ? null : iso(row.endedAt),
    cancelledAt: row.cancelledAt === null ? null : iso(row.cancelledAt),
  };
}

export function conversationView(sources: ViewSources, row: ConversationRow): Conversation {
  const live = sources.conversations.get(row.id);
  const jobs = [...(live?.jobs ?? [])];
  const workspace = ownWorkspaceOf(sources.journal, row);
  const state = live?.child.instance ? row.state : restingState(row);
  return {
    id: row.id,
    agent: row.agent,
    parent: row.parent,
    title: row.title,
    cwd: row.cwd,
    ...turnSettingsOf(row.settings),
    state: state !== "open" ? state : live?.current ? "busy" : "idle",
    pid: live?.child.instance?.child?.pid ?? null,
    worktree: worktreeOf(workspace),
    ...(row.settings.contest && { contest: row.settings.contest }),
    turns: row.turns,
    attached: live?.attachment !== undefined,
    working: live?.working ?? false,
    ...(jobs.some(isDormant) && { dormant: true }),
    ...standingOf(workspace, jobs.length > 0),
    ...landingOf(sources.journal, workspace),
    ...(workspace?.settings.pullRequest && { pullRequest: workspace.settings.pullRequest.url }),
    ...(workspace?.discarded && { discarded: true }),
    ...(row.settings.sandboxed && { sandbox: true }),
    backgroundJobs:
      (live?.child.ownJobs ?? 0) +
      jobs.flatMap((job) => [...job.below]).filter((job) => job.row.origin !== "report").length,
    background: live?.child.instance?.ownWork.titles ?? [],
    grants: [...new Set(row.settings.grants?.map(({ scope }) => describeScope(scope)))],
    denials: row.settings.denials ?? [],
    createdAt: iso(row.createdAt),
    updatedAt: iso(row.updatedAt),
  };
}
