import { isDeepStrictEqual } from "node:util";
import type { AnyMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { spawnAttachment } from "../jobs/attachment.ts";
import type { Caller } from "../jobs/caller.ts";
import { loadConversation } from "../jobs/conversation.ts";
import { findConversation } from "../jobs/lookup.ts";
import { revive } from "../jobs/recovery.ts";
import { allStopped } from "../jobs/stop-work.ts";
import { conversationView, jobView } from "../jobs/views.ts";
import { hideKeysOf } from "../mcp-servers/keys.ts";

/** Every child gets our own server with its own token. One whose name began like ours could pass for it. */
function foreign(servers: readonly AnyMcpServer[]): AnyMcpServer[] {
  return servers
    .filter(({ name }) => name !== "agentctl")
    .map((server) => (/^agentctl/i.test(server.name) ? { ...server, name: `editor-${server.name}` } : server));
}

/** Takes the conversation, or renews the caller's lease on it. */
export async function attach(
  caller: Caller,
  { id, parting, mcpServers }: Validated<"attach">,
): Promise<Results["attach"]> {
  const { services } = caller;
  const { journal, interpreter } = services;
  const row = findConversation(caller, id);
  // An agent could pass off as a key whatever it wants no rule and no person to see.
  if (!caller.inside) for (const server of mcpServers) hideKeysOf(server, services.secrets);
  const live = await interpreter.request((step) => {
    const conversation = loadConversation(step, services, findConversation(caller, id).id);
    const { attachment, child } = conversation;
    const renewal = { type: "attach", caller: caller.id, parting } as const;
    attachment?.throwIfRefused(renewal);
    if (attachment) attachment.send(renewal);
    else spawnAttachment(services, conversation, { handle: id, holder: caller.id, parting });

    const servers = foreign(mcpServers);
    // An agent takes its servers as it starts.
    if (!isDeepStrictEqual(servers, conversation.mcpServers) && child.evictable && !child.unresumable)
      child.actor.send({ type: "release" });
    conversation.mcpServers = servers;
    return conversation;
  });

  const jobs = [...new Set([...live.jobs].flatMap((job) => job.subtree))];
  const snapshot = {
    conversation: conversationView(services, row),
    cursor: journal.events.newest(),
    jobs: jobs.map((job) => jobView(services, journal.jobs.get(job.id)!, 0, false)),
    approvals: journal.approvals
      .pending()
      .flatMap(({ job, approval }) => (jobs.some((member) => member.id === job) ? approval : [])),
    questions: jobs.flatMap((job) => [...job.questions.values()].map(({ record }) => record)),
  };
  if (!caller.inside) for (const job of live.jobs) revive(services, job, caller.env);
  return snapshot;
}

export async function detach(caller: Caller, { id, parting }: Validated<"detach">): Promise<Results["detach"]> {
  const { services } = caller;
  const conversation = services.conversations.get(id);
  const holding = conversation?.attachment?.snapshot.context;
  if (!conversation || holding?.holder !== caller.id) return {};
  const jobs = [...conversation.jobs].map((job) => job.id);
  await services.interpreter.request(() =>
    conversation.attachment?.send({ type: "detach", caller: caller.id, parting }),
  );
  if ((parting ?? holding.parting) !== "keep") await allStopped(services, id, jobs);
  return {};
}

/** For a caller whose connection has ended. */
export function detachAll({ services, id: caller }: Caller): void {
  for (const { attachment } of services.conversations.values())
    if (attachment?.snapshot.context.holder === caller) attachment.send({ type: "detach", caller });
}
