import { realpathSync } from "node:fs";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Slice } from "../../../adapters/journal/table.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Conversation, Page } from "../../api/records.ts";
import type { Validated } from "../../api/requests.ts";
import { type Caller, ownerOf, seesJob } from "../jobs/caller.ts";
import { standingOf } from "../jobs/continuing/held.ts";
import { outcomeOfWork } from "../jobs/outcome.ts";
import { conversationView, jobView, PREVIEW } from "../jobs/views.ts";
import type { JournalReader } from "../runtime/step.ts";
import { projectOf } from "./status.ts";

const PAGE_SIZE = 50;
/** This bounds the work for a page that few rows belong in. */
const MOST_LOOKED_AT = 2000;

/** A cursor names a place, not a row, so it stays good when rows are removed. */
function page<Row, Item>(
  noun: string,
  cursor: string | undefined,
  read: (from: number | undefined, size: number) => Slice<Row>,
  view: (row: Row) => Item,
): Page<Item> {
  const encode = (place: number): string => Buffer.from(`${noun} ${place}`).toString("base64url");
  const from = cursor === undefined ? undefined : Number(Buffer.from(cursor, "base64url").toString().split(" ").at(-1));
  if (from !== undefined && (!Number.isSafeInteger(from) || encode(from) !== cursor))
    throw new AgentctlError("usage.invalid", `That cursor is not from a list of ${noun}. Start again without one.`);
  const { rows, next } = read(from, PAGE_SIZE);
  return { items: rows.map(view), cursor: next === null ? null : encode(next) };
}

function realOrAsGiven(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

function lastOutcomeOf(journal: JournalReader, conversation: string): Conversation["lastOutcome"] {
  const { last } = standingOf(journal, conversation);
  return last?.settled ? outcomeOfWork(last, journal.jobs.subtree(last)).status : undefined;
}

/** Its place is the number of rows that have been looked at. */
function lastUsed(
  journal: JournalReader,
  isWanted: (row: ConversationRow) => boolean,
  from: number,
  size: number,
): Slice<ConversationRow> {
  const rows: ConversationRow[] = [];
  let place = from;
  for (const row of journal.conversations.usedSince(0).drop(Math.max(0, from))) {
    const wanted = isWanted(row);
    if ((wanted && rows.length === size) || place === from + MOST_LOOKED_AT) return { rows, next: place };
    if (wanted) rows.push(row);
    place++;
  }
  return { rows, next: null };
}

export function conversationPage(
  { services, inside }: Caller,
  request: Validated<"conversationPage">,
): Results["conversationPage"] {
  const parent = inside?.job.conversation.id ?? null;
  const cwd = request.cwd === undefined ? null : realOrAsGiven(request.cwd);
  const view = (row: ConversationRow): Conversation => ({
    ...conversationView(services, row),
    lastOutcome: lastOutcomeOf(services.journal, row.id),
  });
  if ((request.by ?? request.project) !== undefined) {
    const isWanted = (row: ConversationRow): boolean =>
      row.parent === parent &&
      (cwd === null || row.cwd === cwd) &&
      (request.project === undefined || projectOf(services.journal, row) === request.project);
    return page(
      "conversations by use",
      request.cursor,
      (from, size) => lastUsed(services.journal, isWanted, from ?? 0, size),
      (row) => ({ ...view(row), project: projectOf(services.journal, row) }),
    );
  }
  return page(
    "conversations",
    request.cursor,
    (from, size) => services.journal.conversations.startedBy(parent, cwd, from, size),
    view,
  );
}

export function jobPage(caller: Caller, { cursor, key }: Validated<"jobPage">): Results["jobPage"] {
  const { journal } = caller.services;
  if (key !== undefined) {
    const row = journal.jobs.withKey(ownerOf(caller), key);
    return { items: row && seesJob(caller, row) ? [jobView(caller.services, row, PREVIEW)] : [], cursor: null };
  }
  return page(
    "jobs",
    cursor,
    (from, size) => journal.jobs.oldestFirst(from, size, (row) => seesJob(caller, row)),
    (row) => jobView(caller.services, row, PREVIEW),
  );
}
