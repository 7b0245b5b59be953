import type { EventScope } from "../../../adapters/journal/events.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import { notFromInside } from "../../api/credentials.ts";
import type { Validated } from "../../api/requests.ts";
import { describeAgents } from "../config/agents.ts";
import { loadConfig } from "../config/load.ts";
import { type Caller, seesJob } from "../jobs/caller.ts";
import { findEither, findJob } from "../jobs/lookup.ts";
import { revive } from "../jobs/recovery.ts";
import { watchOutages } from "../jobs/remote/reachability.ts";
import { conversationView, jobView } from "../jobs/views.ts";
import { realPath } from "../policy/paths.ts";
import { EVERYTHING } from "../runtime/changes.ts";
import { collect } from "./collect.ts";
import { lookAtJudgedFiles } from "./workspace/look-at-files.ts";

const DEFAULT_REPLY_LIMIT = 1 << 20;

function attend({ services, inside, env }: Caller, { id }: JobRow): void {
  if (!inside) revive(services, services.jobs.get(id), env);
}

export async function jobs(
  caller: Caller,
  { ids, until, replyLimit, orUnreachable }: Validated<"jobs">,
  signal?: AbortSignal,
): Promise<Results["jobs"]> {
  const { changes, jobs: live } = caller.services;
  const found = ids.map((id) => findJob(caller, id));
  for (const row of found) attend(caller, row);
  // A job that settles during the wait has just had its record closed.
  await lookAtJudgedFiles(caller, found);
  const keys = found.map(({ id }) => id);
  const away = watchOutages(caller.services, keys);
  const settled = (id: string): boolean => !live.has(id) || (orUnreachable === true && away(id));
  if (until !== "now")
    await changes.until(keys, () => (until === "any" ? keys.some(settled) : keys.every(settled)), signal);
  const rows = keys.map((id) => findJob(caller, id));
  collect(caller, rows);
  return rows.map((row) => jobView(caller.services, row, replyLimit ?? DEFAULT_REPLY_LIMIT));
}

function sourceOf(
  caller: Caller,
  { id, own, follow }: Validated<"events">,
): { key: string; scope: EventScope; over: () => boolean } {
  const { services } = caller;
  if (id === null && caller.inside) throw notFromInside("read every tree");
  if (id === null && caller.guest)
    throw new AgentctlError("access.denied", "A token reads only its own jobs. Give an id.");
  if (id === null) return { key: EVERYTHING, scope: { everything: "" }, over: () => false };
  const target = findEither(caller, id);
  const key = target.id;
  if ("path" in target) {
    if (follow) attend(caller, target);
    return { key, scope: own ? { only: key } : { path: target.path }, over: () => !services.jobs.has(key) };
  }
  const over = (): boolean => {
    const row = services.journal.conversations.get(key);
    const view = row && conversationView(services, row);
    return !view || (!view.working && (view.state === "closed" || view.state === "lost"));
  };
  return { key, scope: { conversation: key }, over };
}

export function events(caller: Caller, request: Validated<"events">, signal?: AbortSignal): Promise<Results["events"]> {
  const { journal, changes } = caller.services;
  const { key, scope, over } = sourceOf(caller, request);
  let after = request.after === "now" ? journal.events.newest() : request.after;
  const look = (): Results["events"] | undefined => {
    const page = journal.events.read(scope, after, request.types);
    const done = !page.more && (!request.follow || over());
    after = page.cursor;
    return done || page.events.length > 0 ? { events: page.events, cursor: page.cursor, done } : undefined;
  };
  return changes.until([key], look, signal);
}

export function approvals(caller: Caller, request: Validated<"approvals">): Results["approvals"] {
  const { journal } = caller.services;
  const under = request.job === undefined ? "" : findJob(caller, request.job).path;
  const wanted = (job: JobRow): boolean => job.path.startsWith(under) && seesJob(caller, job);
  return journal.approvals.pending().flatMap(({ job, approval }) => (wanted(journal.jobs.get(job)!) ? approval : []));
}

export function plugins({ services, inside, configFile }: Caller, { cwd }: Validated<"plugins">): Results["plugins"] {
  const config = inside?.job.config ?? loadConfig(services.options.config, configFile, realPath(cwd, "/"));
  const reason = `None loads, since neither your config nor a trusted project names any under "plugins".`;
  return {
    plugins: config.plugins.map((plugin) => ({ ...plugin, agents: Object.keys(plugin.agents) })),
    reason: config.plugins.length === 0 ? reason : null,
  };
}

export function agents(
  { services, inside, grant: own, env, configFile }: Caller,
  { cwd }: Validated<"agents">,
): Results["agents"] {
  const job = inside?.job;
  if (job && job.row.depth >= job.settings.limits.maxDepth) return [];
  const config = job?.config ?? loadConfig(services.options.config, configFile, realPath(cwd, "/"));
  const grant = job?.settings.grant ?? own;
  return describeAgents(config, job?.tree.env ?? env, cwd).filter(({ name }) => grant?.agents.includes(name) ?? true);
}
