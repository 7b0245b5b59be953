import type { EventScope } from "../../../adapters/journal/events.ts";
import type { Journal } from "../../../adapters/journal/journal.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { answerInWords } from "../../text/question-details.ts";
import { harmless, safeJson } from "../../text/safe.ts";

type Place = NonNullable<Validated<"export">["place"]>;

/** Four spaces make a code block, which no text can end, and which can go on from one page to the next. */
const indented = (text: string): string => harmless(text).replaceAll("\n", "\n    ");
const block = (label: string, text: string): string => `\n\n${label}\n\n    ${indented(text)}`;

function diffsIn(content: readonly unknown[] = []): string {
  const side = (sign: string, text: unknown): string[] =>
    typeof text === "string" && text !== "" ? [text.replace(/\n$/, "").replace(/^/gm, `${sign} `)] : [];
  const diffs = content.filter(isRecord).filter(({ type }) => type === "diff");
  return diffs
    .map(({ path, oldText, newText }) => ["", String(path), ...side("-", oldText), ...side("+", newText)].join("\n"))
    .join("");
}

function textsIn(content: readonly unknown[] = []): string {
  const blocks = content.filter(isRecord).map((block) => block.content);
  return blocks.map((block) => (isRecord(block) && typeof block.text === "string" ? `\n${block.text}` : "")).join("");
}

/** `speaking` names the message that the page before has left open. */
function markdown(event: Event, speaking: string): readonly [text: string, speaking: string] {
  const { job, conversation, depth } = event;
  const who = `\`${conversation}\``;
  const fresh = (text: string) => [text, ""] as const;
  switch (event.type) {
    case "job_started":
      return fresh(
        `\n\n${"#".repeat(Math.min(6, depth + 1))} ${who}, depth ${depth}${block(`\`${job}\` began at ${event.at}, with the ${event.origin === "report" ? "report" : "prompt"}:`, textOf(event.prompt))}`,
      );
    case "message":
    case "thought": {
      const key = `${job} ${event.type} ${event.messageId}`;
      return [
        key === speaking
          ? indented(event.text)
          : block(`${who} ${event.type === "message" ? "says" : "thinks"}:`, event.text),
        key,
      ];
    }
    case "tool": {
      const [diffs, open] = [diffsIn(event.content), event.status === "pending" || event.status === "in_progress"];
      const output = open ? "" : textsIn(event.content).trimEnd();
      return open && diffs === ""
        ? ["", speaking]
        : fresh(block(`${who} uses a tool (${event.kind}, ${event.status}):`, event.title + diffs + output));
    }
    case "plan":
      return fresh(
        block(`${who} plans:`, event.entries.map(({ status, content }) => `[${status}] ${content}`).join("\n")),
      );
    case "approval_resolved":
      return fresh(
        block(
          `${who} asks, and the answer is ${event.approval.answer}:`,
          `${event.approval.summary}\nanswered by: ${event.approval.answeredBy}${event.approval.reason ? `\nreason: ${event.approval.reason}` : ""}`,
        ),
      );
    case "question_resolved": {
      const { text, state, answer, answeredBy } = event.question;
      const given = answer ? `\nanswer: ${answerInWords(event.question)}` : "";
      return fresh(block(`${who} asks a question, which is ${state}:`, `${text}${given}\nby: ${answeredBy}`));
    }
    case "notice":
      return fresh(block(`A notice about ${who}:`, event.text));
    case "job_ended":
      return fresh(
        event.error
          ? block(`${who} ends as **${event.status}**:`, event.error.message)
          : `\n\n${who} ends as **${event.status}**.`,
      );
    default:
      return ["", speaking];
  }
}

export function exportPage(
  journal: Journal,
  {
    scope,
    title,
    format,
    place,
  }: { scope: EventScope; title: string; format: "md" | "jsonl"; place: Place | undefined },
): Results["export"] {
  const { events, cursor, more } = journal.events.read(scope, place?.after ?? 0);
  let speaking = place?.speaking ?? "";
  let text = format === "md" && !place ? `# \`${title}\`` : "";
  for (const event of events) {
    const [part, next] = format === "md" ? markdown(event, speaking) : [`${safeJson(event)}\n`, ""];
    [text, speaking] = [text + part, next];
  }
  return more ? { text, place: { after: cursor, speaking } } : { text: format === "md" ? `${text}\n` : text };
}
