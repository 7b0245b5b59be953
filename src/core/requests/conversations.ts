import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { AGENT_OPTIONS, mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import type { Results } from "../../api/backend.ts";
import { defaultAgent } from "../../api/default-agent.ts";
import type { Validated } from "../../api/requests.ts";
import { asTitle, storeConversation } from "../jobs/admission/apply.ts";
import { assess, parentOf, resolveAndAssess } from "../jobs/admission/assess.ts";
import { withCheckout } from "../jobs/admission/checkout.ts";
import { plan } from "../jobs/admission/plan.ts";
import { resolve, resolveCommand, type Resolved } from "../jobs/admission/resolve.ts";
import { type Caller, refuseIfHeld, seesJob } from "../jobs/caller.ts";
import { changeMode } from "../jobs/change-mode.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { findConversation } from "../jobs/lookup.ts";
import { amendConversation } from "../jobs/store-job.ts";
import { conversationView } from "../jobs/views.ts";
import { describeScope } from "../policy/grants.ts";
import { invalid } from "../policy/invalid.ts";
import { agents } from "./observe.ts";
import { lookAtCheckouts } from "./workspace/look-at-checkouts.ts";

/** A conversation with no job and no child. The request is refused for whatever its first turn would be. */
export async function create(
  caller: Caller,
  params: Validated<"create">,
  signal?: AbortSignal,
): Promise<Results["create"]> {
  const asked = { ...params, agent: params.agent ?? defaultAgent(agents(caller, params)), prompt: [] };
  const { services } = caller;
  const row = await withCheckout(caller, resolveAndAssess(caller, asked), signal, (resolved, prepared) =>
    services.interpreter.request(
      (step) => storeConversation(step, caller, resolved, assess(caller, resolved), prepared),
      true,
    ),
  );
  return conversationView(services, row);
}

/** The conversation without what the changes take back, or a refusal. */
function cleared(caller: Caller, changes: Validated<"update">): ConversationRow {
  const row = findConversation(caller, changes.id);
  const { agent = row.agent } = changes;
  const swapped = agent !== row.agent;
  refuseIfHeld(caller, row.id);
  const current = caller.services.conversations.get(row.id)?.current;
  const onlyMode = !swapped && AGENT_OPTIONS.every((name) => changes[name] === undefined);
  if (current && !(onlyMode && seesJob(caller, current.row)))
    throw new AgentctlError(
      "conversation.busy",
      `${row.id} is in the middle of a turn. Change it once that has ended.`,
    );
  if (swapped && row.turns > 0) throw invalid(`${row.id} has begun with ${row.agent}. For ${agent}, start a new one.`);
  const options = mapAgentOptions((name) => (changes[name] === null || swapped ? null : row.settings[name]));
  return { ...row, agent, settings: { ...row.settings, ...options } };
}

/** New settings are refused for whatever the next turn would be. */
function resolveChanges(caller: Caller, changes: Validated<"update">): Resolved {
  const options = mapAgentOptions((name) => changes[name] ?? undefined);
  const request = { ...options, approve: changes.approve, prompt: [], env: caller.env };
  const resolved = resolve(caller, request, cleared(caller, changes), parentOf(caller));
  if (resolved.agent.name !== findConversation(caller, changes.id).agent) resolveCommand(resolved);
  return resolved;
}

/** The conversation's unsettled jobs that the caller has a say in. */
function jobsIn(caller: Caller, id: string): LiveJob[] {
  const jobs = caller.services.conversations.get(findConversation(caller, id).id)?.jobs ?? [];
  return [...jobs].filter(({ row }) => seesJob(caller, row));
}

function grantsWithout({ id, settings: { grants = [] } }: ConversationRow, revoked: string) {
  const kept = grants.filter(({ scope }) => describeScope(scope) !== revoked);
  if (kept.length === grants.length) throw invalid(`${id} has no such grant. Name one as its \`grants\` have it.`);
  return kept;
}

export async function update(caller: Caller, changes: Validated<"update">): Promise<Results["update"]> {
  const { services } = caller;
  const { interpreter } = services;
  const { id, title, revoke, ...settings } = changes;
  const resolved = Object.values(settings).some((value) => value !== undefined) && resolveChanges(caller, changes);
  // A restored job reads its config when first asked, which must not be within the step.
  if (changes.approve) for (const job of jobsIn(caller, id).flatMap(({ subtree }) => subtree)) job.readConfig();
  await interpreter.request((step) => {
    const row = findConversation(caller, id);
    const planned = resolved && plan(caller, resolved, cleared(caller, changes));
    step.journal.conversations.update(row.id, {
      ...(planned && { agent: resolved.agent.name, settings: { ...planned.lasting, denials: row.settings.denials } }),
      ...(title !== undefined && { title: asTitle(services.secrets.hide(title)) }),
      updatedAt: interpreter.now(),
    });
    if (revoke !== undefined) amendConversation(step, row.id, { grants: grantsWithout(row, revoke) });
    if (!planned || !changes.approve) return;
    const recordable = resolved.config.checkpoints && resolved.top !== undefined;
    changeMode(step, jobsIn(caller, id), { mode: planned.settings.approve, recordable });
  }, true);
  return conversationView(services, findConversation(caller, id));
}

export async function describe(caller: Caller, { id }: Validated<"describe">): Promise<Results["describe"]> {
  await lookAtCheckouts(caller, [findConversation(caller, id)]);
  const row = findConversation(caller, id);
  const { conversations } = caller.services.journal;
  // An agent says what it offers only once it runs. Until then, what it said elsewhere is the best guess.
  const elsewhere = row.offer ? undefined : conversations.lastOffering(row.agent);
  const offer = row.offer ?? {
    models: elsewhere?.offer?.models ?? [],
    model: null,
    commands: elsewhere?.cwd === row.cwd ? elsewhere.offer!.commands : [],
    content: null,
  };
  return { ...conversationView(caller.services, row), offer };
}
