import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { LOAD } from "../runtime/changes.ts";
import { explained } from "./apply-work.ts";
import { loadConversation } from "./conversation.ts";
import type { JobServices } from "./job-services.ts";
import { throwIfCancelIsStuck, watchOutages } from "./remote/reachability.ts";

/** Resolves when these jobs have settled and no process in or under the conversation is still on its way out. */
export async function allStopped(
  services: Pick<JobServices, "journal" | "changes" | "jobs" | "conversations">,
  conversation: string,
  jobs: readonly string[],
): Promise<void> {
  const family = [conversation, ...services.journal.conversations.below(conversation).map(({ id }) => id)];
  const leaving = (id: string): boolean => services.conversations.get(id)?.child.stopping ?? false;
  const away = watchOutages(services, jobs);
  const over = (id: string): boolean => services.jobs.get(id)?.subtree.some((job) => away(job.id)) ?? true;
  await services.changes.until([LOAD], () => jobs.every(over) && !family.some(leaving));
  throwIfCancelIsStuck(jobs.flatMap((id) => services.jobs.get(id)?.subtree ?? []));
}

/** `find` runs in the step. Resolves with the jobs that this has stopped, once nothing of them runs. */
export async function closeConversation(services: JobServices, find: () => string): Promise<string[]> {
  const [id, jobs] = await services.interpreter.request((step) => {
    const conversation = loadConversation(step, services, find());
    conversation.actor.send({ type: "close" });
    const family = [conversation, ...services.journal.conversations.below(conversation.id)];
    const live = family.flatMap((member) => [...(services.conversations.get(member.id)?.jobs ?? [])]);
    return [conversation.id, live.map((job) => job.id)] as const;
  });
  await allStopped(services, id, jobs);
  return jobs;
}

/** `by` are the conversations of whoever asks and of those above. */
export function discardWork(services: JobServices, workspace: WorkspaceRow, by: readonly string[], env: Environment) {
  const { id, conversation } = workspace;
  const onDiscarded = () =>
    services.interpreter.request((step) => services.workspaces.send(step, id, { type: "discarded" }));
  return services.workspaces.during(workspace, "discard", by, async () => {
    // First, so that no process that its agent has left writes on.
    if (services.journal.conversations.get(conversation!)) await closeConversation(services, () => conversation!);
    return (await services.workplaces())
      .discard(workspace, { env, onDiscarded })
      .catch(explained(`discard ${conversation}`));
  });
}
