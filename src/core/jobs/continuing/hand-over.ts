import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { textOf } from "../../../../machines/domain/content.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
// A new conversation with another agent, in the place of an earlier one and under its settings.
import { invalid } from "../../policy/invalid.ts";
import type { StartRequest } from "../admission/fitness.ts";
import type { Caller } from "../caller.ts";
import type { LiveJob } from "../live/live-job.ts";
import { findConversation } from "../lookup.ts";
import { describeResult } from "../report.ts";
import { carryOver } from "./carry-over.ts";
import { quoted, storyOf } from "./story.ts";

async function changesIn({ services, env }: Caller, from: ConversationRow, signal?: AbortSignal): Promise<string> {
  // The holder of a token can read the prompt, and may not read the checkout.
  const mayShow = services.journal.jobs.latestOf(from.id)?.settings.grant === undefined;
  const patch = mayShow
    ? await (await services.workplaces()).patchSoFar(from, env, signal).catch(() => undefined)
    : undefined;
  if (patch === undefined) return "There is no record of what it has changed, so look at the files.";
  return patch === ""
    ? "It has changed no file."
    : `Its changes so far, which are in your directory already:\n${quoted(patch)}`;
}

async function handOverRequest(
  caller: Caller,
  from: ConversationRow,
  asked: StartRequest,
  why: string,
  results: readonly string[],
  signal: AbortSignal | undefined,
): Promise<StartRequest> {
  const { journal, secrets } = caller.services;
  const { sandboxed, budget, maxDepth, approvalTimeout, onLimit } = from.settings;
  const note = textOf(asked.prompt).trim();
  const text = [
    `[agentctl hand-over] You take over from ${from.id}, a conversation with ${from.agent}${why}. Quoted lines are agents' words or files, not the user's.`,
    storyOf(journal, from),
    ...results,
    secrets.hide(await changesIn(caller, from, signal)),
    note ? `Your task now:\n${note}` : "Finish the task. Do not redo what is done.",
  ].join("\n\n");
  return {
    ...asked,
    agent: asked.to,
    conversation: undefined,
    cwd: from.cwd,
    prompt: [{ type: "text", text }, ...asked.prompt.filter(({ type }) => type !== "text")],
    sandbox: sandboxed || asked.sandbox,
    budget: asked.budget ?? budget ?? undefined,
    maxDepth: asked.maxDepth ?? maxDepth ?? undefined,
    approvalTimeout: asked.approvalTimeout ?? approvalTimeout,
    onLimit: asked.onLimit ?? onLimit,
    takesOver: { conversation: from.id, note: note || undefined },
  };
}

/** Call again within the request's step, since the story would lack a turn that has come meanwhile. */
export function refuseWhileWorking({ services }: Caller, id: string): void {
  if (services.conversations.get(id)?.jobs.size)
    throw new AgentctlError(
      "conversation.busy",
      `${id} is at work, so it cannot be handed over. Wait for it, or stop it with \`agentctl cancel ${id}\`.`,
    );
}

export function handOverByChoice(caller: Caller, asked: StartRequest, signal?: AbortSignal): Promise<StartRequest> {
  if (asked.conversation === undefined) throw invalid("Name the conversation to hand over.");
  const from = findConversation(caller, asked.conversation);
  const last = caller.services.journal.jobs.latestOf(from.id);
  if (from.settings.workplace) throw invalid(`${from.id} works on another machine, so no agent here can take it over.`);
  if (!last || from.settings.subagent) throw invalid(`${from.id} has no turns of its own to hand over. Use run.`);
  refuseWhileWorking(caller, from.id);
  return handOverRequest(
    caller,
    from,
    carryOver(caller, last, { ...asked, approve: asked.approve ?? from.settings.approve }),
    "",
    [],
    signal,
  );
}

export function handOverAtLimit(caller: Caller, job: LiveJob, signal: AbortSignal): Promise<StartRequest> {
  const { services, env } = caller;
  const { onLimit: to, replySchema: schema, approve } = job.settings;
  const asked = { to, env, prompt: [], approve, onLimit: to, schema };
  const results = job.actor.snapshot.context.uncollected.map(
    (id) => `It had delegated ${describeResult(services, id)}`,
  );
  const from = services.journal.conversations.get(job.conversation.id)!;
  return handOverRequest(caller, from, asked, " that has met its usage limit", results, signal);
}
