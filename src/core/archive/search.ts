import type { Journal } from "../../../adapters/journal/journal.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Found } from "../../api/records.ts";
import { activityLine } from "../../text/safe.ts";

const AROUND = 60;
const SEARCHED = ["job_started", "message", "tool", "job_ended"];

type Match = Pick<Found, "in" | "isTitle" | "excerpt" | "seq">;

function wordsOf(event: Event): readonly [Found["in"], string] {
  if (event.type === "job_started") return ["prompt", textOf(event.prompt)];
  if (event.type === "message") return ["reply", event.text];
  return event.type === "tool"
    ? ["tool", event.title]
    : ["error", (event.type === "job_ended" && event.error?.message) || ""];
}

function firstIn(journal: Journal, job: string, pattern: RegExp, length: number): Match | undefined {
  // A reply comes in chunks, and a match may straddle them.
  let tail = "";
  for (const event of journal.events.all({ only: job }, 0, SEARCHED)) {
    const [where, words] = wordsOf(event);
    const text = where === "reply" ? tail + words : words;
    const at = text.search(pattern);
    if (at !== -1)
      return {
        in: where,
        seq: event.seq,
        excerpt: activityLine(text.slice(Math.max(0, at - AROUND), at + length + AROUND).toWellFormed(), Infinity),
      };
    if (where === "reply") tail = text.slice(-(length + AROUND));
  }
  return undefined;
}

/** A conversation's first job stands for its title and its handle. */
function inTitle(journal: Journal, id: string, text: string, pattern: RegExp): Match | undefined {
  const title = journal.conversations.get(id)?.title ?? "";
  const isNamed = id.toLowerCase() === text.toLowerCase() || pattern.test(title);
  return isNamed ? { in: "prompt", isTitle: true, seq: 0, excerpt: activityLine(title, Infinity) } : undefined;
}

/** The newest jobs in which the text occurs, whatever its case. `within` limits it to those conversations. */
export function search(
  journal: Journal,
  { text, limit, within }: { text: string; limit: number; within: readonly string[] | null },
): Found[] {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu");
  const found: Found[] = [];
  for (const { id, conversation, agent, status, turn, createdAt } of journal.jobs.newestFirst()) {
    if (within?.includes(conversation) === false) continue;
    const match =
      firstIn(journal, id, pattern, text.length) ?? (turn === 1 && inTitle(journal, conversation, text, pattern));
    if (
      match &&
      found.push({ job: id, conversation, agent, status, createdAt: new Date(createdAt).toISOString(), ...match }) >=
        limit
    )
      break;
  }
  return found;
}
