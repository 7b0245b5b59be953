import { hash } from "node:crypto";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { ancestry, type JobRow } from "../../../adapters/journal/jobs.ts";
import type { Grant, TokenRow } from "../../../adapters/journal/tokens.ts";
import { familyOf } from "../../../adapters/process/family.ts";
import { clientOf, lineage, type ProcessId, type ProcessView, same, table } from "../../../adapters/process/table.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { type Credentials, notFromInside } from "../../api/credentials.ts";
import type { JobSpec } from "../policy/job-spec.ts";
import type { JobServices } from "./job-services.ts";
import type { Instance } from "./live/live-child.ts";
import type { LiveJob } from "./live/live-job.ts";

export const digestOf = (token: string): string => hash("sha256", token);

/** Work belongs to the user, or to the name of the token that started its tree. */
export function ownerOf({ inside, handsOver, author, guest }: Caller): string {
  return (inside?.job ?? handsOver ?? author)?.row.owner ?? (guest ? `token ${guest.id}` : "local");
}

/** Anyone else is a model, or another machine. */
export const isUser = ({ inside, grant, mcp }: Caller): boolean => !inside && !grant && !mcp;

export interface Caller extends Pick<Credentials, "pid" | "command" | "terminal"> {
  readonly id: number;
  /** Its requests to start that are under way and can be withdrawn, by their tickets. */
  readonly starts: Map<string, AbortController>;
  readonly mcp: (NonNullable<Credentials["mcp"]> & { readonly host: ProcessId | undefined }) | undefined;
  readonly processes: ProcessView;
  readonly services: JobServices;
  readonly env: Environment;
  readonly configFile: string | null;
  /** The child that the caller is, or descends from. Unset for a caller outside every tree. */
  readonly inside: Instance | undefined;
  /** Set if the supervisor itself asks, for the successor of this job. */
  readonly handsOver?: LiveJob;
  /** The same, for the reviewer of this job. */
  readonly author?: LiveJob;
  /** The named token that the caller came with. */
  readonly guest: TokenRow | undefined;
  /** Set if the caller asks for another machine, and is therefore held to this one's config. */
  readonly grant: Grant | undefined;
}

let callers = 0;

export function identify(services: JobServices, credentials: Credentials): Caller {
  const { env, configFile, token, pid, processes = table, command, terminal } = credentials;
  const children = [...services.slots.holders].flatMap(({ instance }) => instance ?? []);
  const families = children.flatMap((child) => [...child.processes].map(({ family }) => ({ ...family, child })));
  const inside =
    children.find((child) => child.token === token) ??
    (pid === undefined ? undefined : familyOf(processes, pid, families)?.child);
  if (token !== undefined && !inside) {
    throw new AgentctlError(
      "access.denied",
      "The agent that this token was given to has stopped, so it can do nothing more.",
    );
  }
  const commands = [...services.processes.commands].map(({ family }) => family);
  if (!inside && pid !== undefined && familyOf(processes, pid, commands)) {
    throw new AgentctlError(
      "access.denied",
      "A check or a set-up cannot use the supervisor that runs it. Give the command an AGENTCTL_HOME of its own.",
    );
  }
  if (inside && configFile !== undefined) throw notFromInside("choose a config");
  const guest =
    credentials.bearer === undefined ? undefined : services.journal.tokens.withDigest(digestOf(credentials.bearer));
  if (credentials.bearer !== undefined && !guest) throw new AgentctlError("access.denied", "There is no such token.");
  const mcp = credentials.mcp && {
    ...credentials.mcp,
    host: inside || pid === undefined ? undefined : clientOf(processes, pid),
  };
  const grant = guest?.scope ?? credentials.grant;
  return {
    id: ++callers,
    starts: new Map(),
    services,
    env: inside?.confined ? (inside.job.tree.env ?? {}) : env,
    configFile: configFile ?? null,
    inside,
    guest,
    grant,
    pid,
    processes,
    command,
    terminal,
    mcp,
  };
}

/** A command with no terminal under an MCP host is its model's. The host's own server passes on a person's answer. */
function isModelOf({ pid, processes, terminal, mcp }: Caller, host: ProcessId | undefined): boolean {
  if (!host || pid === undefined || terminal || (mcp?.host && same(mcp.host, host))) return false;
  return lineage(processes, pid)
    .drop(1)
    .some((entry) => same(entry, host));
}

/** The name under which the caller's answer to an approval or a question is recorded. Throws if the caller may give none. */
export function answererOf(caller: Caller, job: { readonly settings: JobSpec }, id: string, by: string): string {
  if (!isModelOf(caller, job.settings.host)) return caller.guest ? ownerOf(caller) : by;
  throw new AgentctlError(
    "access.denied",
    `${id} is for a person to answer, and this command has no terminal and runs under the agent that started the job. Ask the user to run it in a terminal of their own.`,
  );
}

export function refuseIfHeld({ services, id: caller }: Caller, conversation: string): void {
  services.conversations.get(conversation)?.attachment?.throwIfRefused({ type: "write", caller });
}

export function seesConversation(caller: Caller, { parent, owner, settings }: ConversationRow): boolean {
  const { services, inside, guest } = caller;
  if (!inside) return !guest || owner === ownerOf(caller);
  if (settings.reviewer) return false;
  for (let id = parent; id !== null; id = services.journal.conversations.get(id)?.parent ?? null) {
    if (id === inside.job.conversation.id) return true;
  }
  return false;
}

/** Inside a tree: the jobs that one of the caller's own turns started, directly or not. */
export function seesJob(caller: Caller, job: Pick<JobRow, "owner" | "conversation" | "path">): boolean {
  const { services, inside, guest } = caller;
  if (!inside) return !guest || job.owner === ownerOf(caller);
  const own = inside.job.conversation.id;
  return job.conversation !== own && ancestry(job).some((id) => services.journal.jobs.get(id)?.conversation === own);
}
