import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError, failureOf, messageOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { APPLY_STOPPED } from "../../../machines/domain/job-endings.ts";
import type { Applied } from "../../../machines/domain/work.ts";
import { loadConfig } from "../config/load.ts";
import { operation, type Operation } from "../runtime/actor.ts";
import type { JournalReader, Step } from "../runtime/step.ts";
import { learnVariables } from "../secrets/learn-keys.ts";
import { ownWorkspaceOf } from "../workspaces/find-workspace.ts";
import type { JobSite } from "../workspaces/job-site.ts";
import type { ApplyOrder } from "../workspaces/workplaces.ts";
import { lastJobIn } from "./continuing/chain.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveJob } from "./live/live-job.ts";
import { conversationsOf, refuseWhileAtWork } from "./occupancy.ts";
import { outcomeOfWork } from "./outcome.ts";
import { storeFacts } from "./store-job.ts";

const LISTED_FILES = 50;

type Needs = Pick<
  JobServices,
  "journal" | "interpreter" | "jobs" | "workspaces" | "workplaces" | "options" | "secrets"
>;

/** What git or the disk has thrown, as a failure that says what could not be done. */
export function explained(aim: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof AgentctlError) throw error;
    throw new AgentctlError("repo.failed", `Could not ${aim}: ${messageOf(error)}.`, { cause: error });
  };
}

/** The settled job whose check and review an apply must satisfy, if there is one. */
function judgedJobOf(needs: Needs, workspace: WorkspaceRow, env: Environment, notes: string[]): JobSite | undefined {
  const row = lastJobIn(needs.journal, workspace);
  const { check, review, reviewed } = row?.settings ?? {};
  return (check ?? review ?? reviewed) && siteOfSettled(needs, row!, env, notes);
}

/** For a command that runs under a settled job's terms. Its notices go to `notes`. Never call this within a step. */
export function siteOfSettled(
  { journal, options, secrets }: Needs,
  row: JobRow,
  env: Environment,
  notes: string[],
): JobSite {
  const { id, settings } = row;
  // The check may print a key that this supervisor has not seen yet.
  learnVariables(env, { cwd: settings.root, env }, secrets);
  return {
    id,
    row,
    settings,
    conversation: journal.conversations.get(row.conversation)!,
    config: loadConfig(options.config, settings.configFile, settings.root),
    tree: { env },
    lineage: [],
    hasOpenRecord: false,
    isRestored: false,
    notice: (text) => void notes.push(text),
    fail: ({ message }) => void notes.push(message),
  };
}

const listed = (applied: Applied): Applied => ({ ...applied, files: applied.files.slice(0, LISTED_FILES) });

/** What a job says of its own apply is outdated by a revert, and its failure by an apply that succeeds. */
function restateApply({ jobs }: JournalReader, { conversation }: WorkspaceRow, reverts: boolean | undefined) {
  return (step: Step, applied: Applied): void => {
    const { id, settings } = jobs.latestOf(conversation!) ?? {};
    if (reverts && settings?.applied) storeFacts(step, id!, { applied: undefined });
    if (!reverts && settings?.applyError) storeFacts(step, id!, { applied: listed(applied), applyError: undefined });
  };
}

/** `by` are the conversations of whoever asks and of those above. */
export function applyWork(
  services: Needs,
  workspace: WorkspaceRow,
  by: readonly string[],
  order: Omit<ApplyOrder, "refuseWhileAtWork">,
): Promise<Applied> {
  const refuse = (top: string): void => refuseWhileAtWork(services, by, top);
  return services.workspaces.during(workspace, "apply", by, async () => {
    const notes: string[] = [];
    const judged = order.force || order.revert ? undefined : judgedJobOf(services, workspace, order.env, notes);
    const onMade = order.onMade ?? restateApply(services.journal, workspace, order.revert);
    const [workplaces, whole] = [await services.workplaces(), { ...order, onMade, refuseWhileAtWork: refuse }];
    const applying = judged ? workplaces.applyIfPassed(workspace, whole, judged) : workplaces.apply(workspace, whole);
    const applied = await applying.catch(explained(`apply ${workspace.conversation}`));
    return { ...applied, notes: [...notes, ...applied.notes] };
  });
}

/** For a job that was to be applied if it completes. What comes of that is stored in the step that makes it so. */
export function applyAtEnd(services: Needs, job: LiveJob, stopsCheck: AbortSignal): Operation<JobEvent> {
  const { journal, interpreter } = services;
  return operation<JobEvent>(async () => {
    const row = journal.jobs.get(job.id)!;
    if (outcomeOfWork(row, journal.jobs.subtree(row)).status !== "completed") return { type: "applyEnded" };
    if (row.cancelledAt !== null) {
      interpreter.step((step) => storeFacts(step, job.id, { applyError: APPLY_STOPPED }));
      return { type: "applyEnded" };
    }
    const workspace = ownWorkspaceOf(journal, journal.conversations.get(row.conversation))!;
    const onMade = (step: Step, applied: Applied): void => storeFacts(step, job.id, { applied: listed(applied) });
    const order = { env: job.tree.env ?? process.env, approve: async () => {}, onMade, stopsCheck };
    // A later prompt of the same conversation is not waiting for this job.
    const by = job.conversation.jobs.size > 1 ? [] : conversationsOf(job);
    await applyWork(services, workspace, by, order).catch((error: unknown) =>
      interpreter.step((step) => storeFacts(step, job.id, { applyError: failureOf(error) })),
    );
    return { type: "applyEnded" };
  });
}
