import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Validated, Results } from "../../api/requests.ts";
import { type Caller, seesJob } from "../jobs/caller.ts";
import { findConversation } from "../jobs/lookup.ts";
import { conversationView, jobView, PREVIEW } from "../jobs/views.ts";

const RECENT_CONVERSATIONS = 20;

const oldestFirst = (a: { createdAt: number }, b: { createdAt: number }): number => a.createdAt - b.createdAt;

/** The conversations that a listing keeps to, if it has a scope. */
function scopeOf(caller: Caller, under: string | undefined): ConversationRow[] | undefined {
  const { conversations } = caller.services.journal;
  if (under !== undefined) return [findConversation(caller, under), ...conversations.below(under)];
  return caller.inside && conversations.below(caller.inside.job.conversation.id);
}

function jobsFor(caller: Caller, scope: ConversationRow[] | undefined, { all, latest }: Validated<"list">): JobRow[] {
  const { journal, jobs } = caller.services;
  const visible = (row: JobRow): boolean => seesJob(caller, row);
  if (latest !== undefined && !scope)
    return journal.jobs.newestFirst().filter(visible).take(latest).toArray().reverse();
  const rows =
    all || latest !== undefined
      ? (scope?.flatMap(({ id }) => journal.jobs.of(id)) ?? journal.jobs.all())
      : [...jobs.values()].flatMap(({ above, row }) => (above ? [] : journal.jobs.subtree(row)));
  return rows
    .filter(visible)
    .sort(oldestFirst)
    .slice(-(latest ?? 0));
}

export function list(caller: Caller, { under, latest, all = under !== undefined }: Validated<"list">): Results["list"] {
  const { services } = caller;
  const { conversations } = services.journal;
  const scope = scopeOf(caller, under);
  const jobs = jobsFor(caller, scope, { all, latest });
  const named = (...ids: string[]): ConversationRow[] => [...new Set(ids)].flatMap((id) => conversations.get(id) ?? []);

  function conversationsFor(): ConversationRow[] {
    const ofJobs = jobs.map(({ conversation }) => conversation);
    if (latest !== undefined) return named(...ofJobs);
    if (scope || all) return scope ?? conversations.all();
    const recent = conversations.recent(RECENT_CONVERSATIONS).map(({ id }) => id);
    return named(...recent, ...services.conversations.keys(), ...ofJobs);
  }

  return {
    jobs: jobs.map((row) => jobView(services, row, PREVIEW)),
    conversations: conversationsFor()
      .sort(oldestFirst)
      .map((row) => conversationView(services, row)),
  };
}
