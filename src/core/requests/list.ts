import { setImmediate } from "node:timers/promises";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Scope } from "../../../adapters/journal/listing.ts";
import type { Conversation, Job, Listing } from "../../api/records.ts";
import type { Validated, Results } from "../../api/requests.ts";
import { type Caller, seesJob } from "../jobs/caller.ts";
import { findConversation } from "../jobs/lookup.ts";
import { afterRecovery } from "../jobs/recovery.ts";
import { conversationView, jobView, PREVIEW } from "../jobs/views.ts";

const RECENT_CONVERSATIONS = 20;
/** A page ends at whichever comes first. */
const PAGE = { rows: 200, milliseconds: 15 };
const NEWEST = Number.MAX_SAFE_INTEGER;

const oldestFirst = (a: { createdAt: number }, b: { createdAt: number }): number => a.createdAt - b.createdAt;

function scopeOf(caller: Caller, under: string | undefined): Scope | undefined {
  if (under !== undefined) return { below: findConversation(caller, under).id, withItself: true };
  return caller.inside && { below: caller.inside.job.conversation.id, withItself: false };
}

function underWay(caller: Caller, scope: Scope | undefined): Listing {
  const { services } = caller;
  const { journal } = services;
  const jobs = [...services.jobs.values()]
    .flatMap(({ above, row }): JobRow[] => (above ? [] : journal.jobs.subtree(row)))
    .filter((row) => seesJob(caller, row));
  const ids = scope
    ? journal.listing
        .newestFirst("conversations", scope, NEWEST, NEWEST)
        .map(({ id }) => id)
        .reverse()
    : [
        ...journal.conversations.recent(RECENT_CONVERSATIONS).map(({ id }) => id),
        ...services.conversations.keys(),
        ...jobs.map(({ conversation }) => conversation),
      ];
  const conversations = [...new Set(ids)].flatMap((id) => journal.conversations.get(id) ?? []);
  return {
    jobs: jobs.sort(oldestFirst).map((row) => jobView(services, row, PREVIEW)),
    conversations: conversations.sort(oldestFirst).map((row) => conversationView(services, row)),
  };
}

/** Goes back through the jobs, and then through the conversations. `latest` takes only the conversations of its jobs. */
function storedPage(caller: Caller, scope: Scope | undefined, { latest, place }: Validated<"list">): Results["list"] {
  const { services } = caller;
  const { journal, interpreter } = services;
  const [jobs, conversations] = [[] as Job[], new Map<string, Conversation>()];
  const add = {
    conversations(id: string): void {
      const row = journal.conversations.get(id);
      if (row && !conversations.has(id)) conversations.set(id, conversationView(services, row));
    },
    jobs(id: string): void {
      const row = journal.jobs.get(id);
      if (!row || !seesJob(caller, row)) return;
      jobs.push(jobView(services, row, PREVIEW));
      if (latest !== undefined) add.conversations(row.conversation);
    },
  };
  const page = (next?: Results["list"]["place"]) => ({
    jobs: jobs.reverse(),
    conversations: [...conversations.values()].reverse(),
    place: next,
  });

  const deadline = interpreter.elapsed() + PAGE.milliseconds;
  let [{ table, before }, room] = [place ?? ({ table: "jobs", before: NEWEST } as const), PAGE.rows];
  for (; ; [table, before] = ["conversations", NEWEST]) {
    for (const { id, rowid } of journal.listing.newestFirst(table, scope, before, room)) {
      add[table](id);
      if (jobs.length === latest) return page();
      if (--room === 0 || interpreter.elapsed() > deadline) return page({ table, before: rowid });
    }
    if (table === "conversations" || latest !== undefined) return page();
  }
}

export async function list(caller: Caller, request: Validated<"list">): Promise<Results["list"]> {
  const { under, latest, place, all = under !== undefined } = request;
  await afterRecovery(caller.services);
  // A client in this process would ask for page after page before any other had its turn.
  if (place) await setImmediate().then(() => caller.services.changes.throwIfEnded());
  const scope = scopeOf(caller, under);
  return all || latest !== undefined ? storedPage(caller, scope, request) : underWay(caller, scope);
}
