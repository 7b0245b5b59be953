import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { type ContentBlock, textOf } from "../../../machines/domain/content.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { AgentInfo } from "../../api/records.ts";
import { cutToBytes } from "../../api/reply.ts";
import type { Checked } from "../../api/requests.ts";
import { conversationView } from "../views.ts";
import { type Caller, ownerOf, refuseIfHeld } from "./caller.ts";
import { withClone } from "./clones.ts";
import { findConversation } from "./lookup.ts";
import { agents } from "./observe.ts";
import { plan } from "./plan.ts";
import { commandFor, parentOf, vet, type Vetted } from "./vet.ts";

const TITLE_BYTES = 120;

export function titleOf(prompt: readonly ContentBlock[]): string {
  return cutToBytes(/\S.*/.exec(textOf(prompt))?.[0].trim() ?? "", TITLE_BYTES);
}

export function storeConversation(
  caller: Caller,
  { name, prompt }: Checked<"start">,
  { planned, parent }: Vetted,
  { worktree, clone }: Pick<ConversationRow["settings"], "worktree" | "clone">,
): ConversationRow {
  const { supervisor } = caller;
  const { conversations } = supervisor.journal;
  const now = supervisor.interpreter.now();
  const row = {
    id: conversations.claimHandle(planned.agent.name, name),
    agent: planned.agent.name,
    parent: parent?.conversation.id ?? null,
    owner: ownerOf(caller),
    cwd: worktree?.cwd ?? planned.cwd,
    title: titleOf(supervisor.secrets.hideIn(prompt)),
    settings: { ...planned.lasting, worktree, clone },
    session: null,
    offer: null,
    state: "open",
    turns: 0,
    createdAt: now,
    updatedAt: now,
  } as const;
  conversations.insert(row);
  return row;
}

/** One that the user has configured, or else the first preset that is installed. */
function defaultAgent(known: readonly AgentInfo[]): string {
  const installed = known.filter((agent) => agent.installed);
  const agent = installed.find(({ configured }) => configured) ?? installed[0];
  if (agent) return agent.name;
  const way = "Run `agentctl agents install claude --yes`, or add your own with `agentctl agents add`.";
  throw new AgentctlError("agent.not_installed", `No coding agent is installed. ${way}`);
}

/** A conversation with no job and no child. It is refused for whatever its first turn would be. */
export async function create(
  caller: Caller,
  params: Checked<"create">,
  signal?: AbortSignal,
): Promise<Results["create"]> {
  const asked = { ...params, agent: params.agent ?? defaultAgent(agents(caller, params)), prompt: [] };
  const { supervisor } = caller;
  const row = await withClone(caller, asked, signal, (request, clone) =>
    supervisor.interpreter.request(() => storeConversation(caller, request, vet(caller, request), { clone }), true),
  );
  return conversationView(supervisor, row);
}

function replanned(caller: Caller, row: ConversationRow, changes: Checked<"update">): Partial<ConversationRow> {
  const { agent = row.agent, model, effort, approve } = changes;
  const swapped = agent !== row.agent;
  if (caller.supervisor.conversations.get(row.id)?.current)
    throw new AgentctlError(
      "conversation.busy",
      `${row.id} is in the middle of a turn. Change it once that has ended.`,
    );
  if (swapped && row.turns > 0)
    throw new AgentctlError("usage.invalid", `${row.id} has begun with ${row.agent}. For ${agent}, start a new one.`);

  const kept = (given: string | null | undefined, before: string | null): string | null =>
    given === null || swapped ? null : before;
  const settings = {
    ...row.settings,
    model: kept(model, row.settings.model),
    effort: kept(effort, row.settings.effort),
  };
  const request = { prompt: [], env: caller.env, approve, model: model ?? undefined, effort: effort ?? undefined };
  const parent = parentOf(caller);
  const planned = plan(caller, request, { ...row, agent, settings }, parent);
  if (swapped) commandFor(planned, parent?.tree.env ?? caller.env);
  return { agent, settings: planned.lasting };
}

export function update(caller: Caller, changes: Checked<"update">): Results["update"] {
  const { supervisor } = caller;
  const { journal, interpreter } = supervisor;
  const { id, title, ...settings } = changes;
  const row = findConversation(caller, id);
  interpreter.request(() => {
    const resettles = Object.values(settings).some((value) => value !== undefined);
    if (resettles) refuseIfHeld(caller, id);
    journal.conversations.update(id, {
      ...(resettles && replanned(caller, row, changes)),
      ...(title !== undefined && { title: cutToBytes(title, TITLE_BYTES) }),
      updatedAt: interpreter.now(),
    });
  }, true);
  return conversationView(supervisor, journal.conversations.get(id)!);
}

export function describe(caller: Caller, { id }: Checked<"describe">): Results["describe"] {
  const row = findConversation(caller, id);
  const { conversations } = caller.supervisor.journal;
  // An agent says what it offers only once it runs. Until then, what it said elsewhere is the best guess.
  const elsewhere = row.offer ? undefined : conversations.lastOffering(row.agent);
  const offer = row.offer ?? {
    models: elsewhere?.offer?.models ?? [],
    model: null,
    commands: elsewhere?.cwd === row.cwd ? elsewhere.offer!.commands : [],
    content: null,
  };
  return { ...conversationView(caller.supervisor, row), offer };
}
