// What an agent is told when it takes over another's conversation.
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { textOf } from "../../../../machines/domain/content.ts";
import { replyJoiner } from "../../../api/reply.ts";
import { oneLine } from "../../../text/safe.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { jobsUpTo, promptOf } from "./chain.ts";

/** In characters. With the diff, they leave most of a model's context free. */
const LONGEST = { prompt: 32_000, turn: 8000, story: 64_000 };
const LATER_TASKS = 5;

export const quoted = (text: string): string => text.replace(/^/gm, "> ");

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length)}\n[cut]` : text);

/** The end of what the agent said and did. */
function accountOf({ events }: JournalReader, { id }: JobRow): string {
  const join = replyJoiner();
  const told = new Set<string>();
  let text = "";
  for (const event of events.all({ only: id }, 0, ["message", "tool"])) {
    if (event.type === "message") text += join(event);
    if (event.type === "tool" && event.status === "completed" && !told.has(event.toolCallId)) {
      told.add(event.toolCallId);
      text += `\n[${oneLine(event.label ?? (event.title || event.kind), 200)}]\n`;
    }
    text = text.slice(-LONGEST.turn);
  }
  return text.replace(/\n{3,}/g, "\n\n").trim();
}

function turnOf(journal: JournalReader, job: JobRow): string {
  const { origin, agent, settings, endedAt, status, error } = job;
  const account = accountOf(journal, job);
  // A report quotes other agents, and must not pass for the user.
  const prompt = cut(textOf(promptOf(journal, job)), LONGEST.prompt);
  const asked = settings.takesOver ? settings.note : origin === "report" ? quoted(prompt) : prompt;
  return [
    asked && `${agent} was told:\n${asked}`,
    account && `What it said and did:\n${quoted(account)}`,
    endedAt !== null && status !== "completed" && `That turn ended as ${error?.code ?? status}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** What the user has asked for, up to and with this job: the first prompt, and the last few. */
export function tasksOf(journal: JournalReader, conversation: ConversationRow, last: string): string[] {
  const jobs = jobsUpTo(journal, conversation);
  const [first, ...later] = jobs
    .slice(0, jobs.findIndex(({ id }) => id === last) + 1)
    .filter(({ origin, settings }) => origin !== "report" && !settings.resumes)
    .flatMap((job) => (job.settings.takesOver ? job.settings.note : textOf(promptOf(journal, job))) || []);
  return [
    ...(first ? [cut(first, LONGEST.prompt)] : []),
    ...later.slice(-LATER_TASKS).map((task) => cut(task, LONGEST.turn)),
  ];
}

/** The first turn, which has the task, and as many of the last as fit. */
export function storyOf(journal: JournalReader, conversation: ConversationRow): string {
  const [first, ...later] = jobsUpTo(journal, conversation).filter(
    ({ startedAt, settled }) => startedAt !== null || settled,
  );
  const turns: string[] = [];
  for (let room = LONGEST.story; later.length > 0 && room > 0; room -= turns[0]!.length)
    turns.unshift(turnOf(journal, later.pop()!));
  const gap = later.length > 0 && `[${later.length} turns are left out]`;
  return [first && turnOf(journal, first), gap, ...turns].filter(Boolean).join("\n\n");
}
