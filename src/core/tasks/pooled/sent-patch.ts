import type { Checkpoint } from "../../../../adapters/agents/transport.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { JobServices } from "../../jobs/job-services.ts";
import type { JournalReader } from "../../runtime/step.ts";

/** The conversation on a pool whose work this one judges, if it does. */
export const broughtFrom = (journal: JournalReader, conversation: string | null | undefined): string | undefined =>
  journal.conversations.get(conversation ?? "")?.settings.broughtFrom;

export const patchSentBy = (journal: JournalReader, conversation: string): Checkpoint["patch"] =>
  (journal.jobs.latestOf(conversation)?.checkpoint as Checkpoint | undefined)?.patch;

export function requirePatch(journal: JournalReader, conversation: string): NonNullable<Checkpoint["patch"]> {
  const sent = patchSentBy(journal, conversation);
  if (!sent) throw new AgentctlError("repo.failed", `There is no patch from the worker of ${conversation}.`);
  return sent;
}

/** Comes after the set-up, whose changes are no work, and before the verdict. */
export async function takeSentPatch(
  services: JobServices,
  conversation: string,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  const { journal } = services;
  const { patch } = requirePatch(journal, broughtFrom(journal, conversation)!);
  await (await services.workplaces()).pool.takePatch(journal.workspaces.of(conversation)!, patch, { env, signal });
}
