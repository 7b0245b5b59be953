import type { Approval, Decision } from "../../../machines/domain/approval.ts";
import {
  type Field,
  flawInValue,
  type Question,
  readValue,
  type Value,
  type Values,
} from "../../../machines/domain/question.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { fieldLines, hintFor, questionSummary } from "../../text/question-details.ts";
import { oneLine, revealed } from "../../text/safe.ts";
import type { Dialogue } from "./keyboard.ts";
import type { Speaker } from "./screen.ts";

const HEADING: Speaker = { gutter: "? ", gutterColour: "yellow", colour: "bold" };
const DETAILS: Speaker = { gutter: "?   ", gutterColour: "yellow" };
const HINT: Speaker = { ...DETAILS, colour: "dim" };

/** The words that ask, cut so that there is room to type. */
const promptFor = ({ screen }: Dialogue, words: string): string => oneLine(words, Math.max(12, screen.width - 24));

const isYes = (line: string): boolean => /^\s*y(es)?\s*$/i.test(line);
const isNo = (line: string): boolean => /^\s*(no?)?\s*$/i.test(line);

export async function askYesOrNo(
  dialogue: Dialogue,
  summary: string,
  details: string,
  question?: string,
): Promise<boolean> {
  dialogue.screen.tell(HEADING, revealed(summary));
  dialogue.screen.tell(DETAILS, details);
  for (;;) {
    const line =
      (await dialogue.readLine(`? ${question ?? `Allow ${promptFor(dialogue, revealed(summary))}`}? [y/N] `)) ?? "";
    if (isYes(line) || isNo(line)) return isYes(line);
  }
}

export async function askApproval(dialogue: Dialogue, approval: Approval): Promise<Decision> {
  const { screen } = dialogue;
  const [summary, { always }] = [revealed(approval.summary), approval];
  screen.tell(HEADING, summary);
  screen.tell(DETAILS, approvalDetails(approval));
  screen.tell(
    HINT,
    `y yes   n no   r no, with a reason${always ? `\na always, in this task: ${revealed(always)}` : ""}`,
  );
  for (;;) {
    const line = (await dialogue.readLine(`? Allow ${promptFor(dialogue, summary)}? [y/N] `)) ?? "";
    if (isYes(line) || isNo(line)) return isYes(line) ? "allow" : "deny";
    if (always && /^\s*a(lways)?\s*$/i.test(line)) return { answer: "allow", always: true };
    // "no thanks" is not meant for the model.
    const refusal = /^\s*(?:r|(?:[nr][\s,:]|no[,:])\s*(.*))$/i.exec(line);
    if (refusal)
      return { answer: "deny", reason: refusal[1] || (await dialogue.readLine("? Tell it why, or what to do: ")) };
    screen.tell(HINT, `"${oneLine(line, 40)}" is not an answer. Type y, n${always ? ", r or a" : " or r"}.`);
  }
}

/** Null if the person would rather not answer at all. */
async function askField(dialogue: Dialogue, field: Field): Promise<Value | undefined | null> {
  dialogue.screen.tell(DETAILS, fieldLines(field).join("\n"));
  dialogue.screen.tell(HINT, `${hintFor(field)}. Ctrl-D declines.`);
  for (;;) {
    const line = await dialogue.readLine("? Your answer: ");
    if (line === undefined) return null;
    const value = readValue(field, line);
    const flaw = flawInValue(field, value);
    if (flaw === undefined) return value;
    dialogue.screen.tell({ ...DETAILS, colour: "red" }, revealed(flaw));
  }
}

export async function askQuestion(dialogue: Dialogue, question: Question, problem?: string): Promise<Values | null> {
  if (question.fields.length === 0) return (await askYesOrNo(dialogue, questionSummary(question), "")) ? {} : null;
  dialogue.screen.tell(HEADING, questionSummary(question));
  if (problem) dialogue.screen.tell({ ...DETAILS, colour: "red" }, revealed(problem));
  const values: [string, Value][] = [];
  for (const field of question.fields) {
    const value = await askField(dialogue, field);
    if (value === null) return null;
    if (value !== undefined) values.push([field.name, value]);
  }
  return Object.fromEntries(values);
}
