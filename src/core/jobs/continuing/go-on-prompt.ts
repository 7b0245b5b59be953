import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { type ContentBlock, textOf } from "../../../../machines/domain/content.ts";
import { oneLine } from "../../../text/safe.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { attemptsOf, promptOf } from "./chain.ts";

const wasPrompted = ({ settings, startedAt }: JobRow): boolean => settings.prompted ?? startedAt !== null;

/** Asks an agent to go on with a job's task. Only an agent that cannot know the task is given it. */
export function goOnPrompt(
  journal: JournalReader,
  row: JobRow,
  heading: string,
  more: readonly string[] = [],
): ContentBlock[] {
  const attempts = attemptsOf(journal, row);
  const task = promptOf(journal, attempts[0]!);
  const text = (...parts: string[]): ContentBlock => ({ type: "text", text: [...parts, ...more].join("\n\n") });
  if (!attempts.some(wasPrompted)) return [...task, ...(more.length > 0 ? [text("")] : [])];
  const advice =
    "Look at the state of the work, since your last step may or may not have taken effect. Do not redo what is done.";
  const remembers = row.settings.takesReports && journal.conversations.get(row.conversation)!.session !== null;
  return remembers
    ? [text(`${heading} Go on with the task that began: ${JSON.stringify(oneLine(textOf(task), 120))}. ${advice}`)]
    : [...task, text(`\n${heading} Go on with the task above. ${advice}`)];
}
