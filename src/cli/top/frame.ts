import type { Approval } from "../../../machines/domain/approval.ts";
import { stateOf } from "../../api/tree.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { questionDetails, questionSummary } from "../../text/question-details.ts";
import { clip, fit, oneLine, revealed, widthOf } from "../../text/safe.ts";
import { endOf } from "../terminal/keyboard.ts";
import { treeLines } from "../terminal/tree.ts";
import type { Mode, Top } from "./state.ts";

const STYLES = { bold: 1, dim: 2, inverse: 7, red: 31, green: 32, yellow: 33 } as const;
const BY_STATE: Readonly<Record<string, keyof typeof STYLES>> = {
  asking: "yellow",
  completed: "dim",
  cancelled: "dim",
  failed: "red",
  timeout: "red",
  declined: "red",
  interrupted: "red",
};
const KEYS = {
  tree: "↑↓ select   enter transcript   a answer   d deny   c cancel   q quit",
  transcript: "↑↓ PgUp PgDn Home End scroll   esc back",
  approval: "y allow once   n deny   r deny with a reason   ↑↓ scroll   esc back",
  question: "enter answer   ↑↓ scroll   esc back",
  cancel: "y cancel it   esc back",
};

function paint(text: string, style: keyof typeof STYLES | undefined): string {
  return !style || (process.env.NO_COLOR && STYLES[style] > 30) ? text : `\x1b[${STYLES[style]}m${text}\x1b[0m`;
}

function wrapped(text: string, width: number): string[] {
  return text
    .replaceAll("\t", "    ")
    .split("\n")
    .flatMap((line) => {
      const parts = [];
      for (let part; (part = fit(line, width)) !== ""; line = line.slice(part.length)) parts.push(part);
      return parts;
    });
}

function withAlways(approval: Approval): string {
  const { always } = approval;
  return approvalDetails(approval) + (always ? `\nA: always allow ${revealed(always)} in this task` : "");
}

/** The line that is being typed, if one is. */
function typing(mode: Mode, width: number): string | undefined {
  if (!("typed" in mode)) return undefined;
  const prompt = `${oneLine(mode.name === "question" ? (mode.question.fields[mode.given.length]?.title ?? "Enter agrees") : "Reason", width / 2)}: `;
  return `${prompt}${endOf(mode.typed!, width - widthOf(prompt) - 1)}_`;
}

function asking(summary: string, text: string, width: number): string[] {
  const gutter = (text: string): string[] => wrapped(text, width - 2).map((line) => `? ${line}`);
  const details = gutter(text).map((line) =>
    paint(line, line.startsWith("? + ") ? "green" : line.startsWith("? - ") ? "red" : undefined),
  );
  return [...gutter(summary).map((line) => paint(line, "yellow")), ...details];
}

function tree({ jobs, selected }: Top, width: number, height: number): string[] {
  if (jobs.length === 0)
    return ["No job is under way. Start one with `agentctl run`."].map((line) => clip(line, width));
  const [heading, ...lines] = treeLines(jobs, { idLength: 6 }).map((line) => clip(line, width));
  const first = Math.max(0, jobs.indexOf(selected!) - (height - 2));
  const rows = lines.map((line, index) =>
    jobs[index] === selected
      ? paint(line + " ".repeat(Math.max(0, width - widthOf(line))), "inverse")
      : paint(line, BY_STATE[stateOf(jobs[index]!)]),
  );
  return [paint(heading!, "bold"), ...rows.slice(first)];
}

function body(top: Top, width: number, height: number): string[] {
  const { mode } = top;
  if (mode.name === "transcript") {
    const { lines, scrolled } = mode.transcript;
    return lines.slice(Math.max(0, lines.length - scrolled - height));
  }
  if (!("scrolled" in mode)) return tree(top, width, height);
  const lines =
    mode.name === "approval"
      ? asking(revealed(mode.approval.summary), withAlways(mode.approval), width)
      : asking(questionSummary(mode.question), questionDetails(mode.question), width);
  const first = (mode.scrolled = Math.min(mode.scrolled, Math.max(0, lines.length - height)));
  const hidden = lines.length - first - height;
  return hidden <= 0
    ? lines.slice(first)
    : [...lines.slice(first, first + height - 1), paint(clip(`… ${hidden + 1} more lines`, width), "bold")];
}

/** The whole screen, as exactly `height` lines that are at most `width` wide. */
export function frame(top: Top, width: number, height: number): string[] {
  const { mode, jobs, approvals, questions, agents, remark } = top;
  const open = jobs.filter(({ settled }) => !settled).length;
  const title = `agentctl top   ${agents ? `${open} under way, ${approvals.length + questions.length} asking` : "waiting for the daemon…"}`;
  const [first] = [...approvals.map(({ summary }) => revealed(summary)), ...questions.map(questionSummary)];
  const waiting = mode.name === "tree" && first ? `? ${first}` : "";
  const notice =
    mode.name === "cancel" ? `Cancel ${mode.job.conversation} and all that it started?` : remark || waiting;
  const room = Math.max(1, height - 4);
  const lines = body(top, width, room).slice(0, room);
  return [
    paint(clip(title, width), "bold"),
    "",
    ...lines,
    ...Array.from({ length: room - lines.length }, () => ""),
    paint(typing(mode, width) ?? oneLine(notice, width), "yellow"),
    paint(clip(KEYS["typed" in mode ? "question" : mode.name], width), "dim"),
  ].slice(0, height);
}
