import type { Approval } from "../../../machines/domain/approval.ts";
import { stateOf } from "../../api/tree.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { clip, fit, oneLine, revealed, widthOf } from "../../text/safe.ts";
import { treeLines } from "../terminal/tree.ts";
import type { Top } from "./state.ts";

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
  tree: "↑↓ select   enter transcript   a approve   d deny   c cancel   q quit",
  transcript: "↑↓ PgUp PgDn Home End scroll   esc back",
  approval: "y allow once   n deny   ↑↓ scroll   esc back",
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

function question(approval: Approval, width: number): string[] {
  const gutter = (text: string): string[] => wrapped(text, width - 2).map((line) => `? ${line}`);
  const details = gutter(approvalDetails(approval)).map((line) =>
    paint(line, line.startsWith("? + ") ? "green" : line.startsWith("? - ") ? "red" : undefined),
  );
  return [...gutter(revealed(approval.summary)).map((line) => paint(line, "yellow")), ...details];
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
  if (mode.name !== "approval") return tree(top, width, height);
  const lines = question(mode.approval, width);
  const first = (mode.scrolled = Math.min(mode.scrolled, Math.max(0, lines.length - height)));
  const hidden = lines.length - first - height;
  return hidden <= 0
    ? lines.slice(first)
    : [...lines.slice(first, first + height - 1), paint(clip(`… ${hidden + 1} more lines`, width), "bold")];
}

/** The whole screen, as exactly `height` lines that are at most `width` wide. */
export function frame(top: Top, width: number, height: number): string[] {
  const { mode, jobs, approvals, agents, remark } = top;
  const open = jobs.filter(({ settled }) => !settled).length;
  const title = `agentctl top   ${agents ? `${open} under way, ${approvals.length} asking` : "waiting for the daemon…"}`;
  const asking = mode.name === "tree" && approvals[0] ? `? ${revealed(approvals[0].summary)}` : "";
  const notice = mode.name === "cancel" ? `Cancel ${mode.job.conversation} and all that it started?` : remark || asking;
  const room = Math.max(1, height - 4);
  const lines = body(top, width, room).slice(0, room);
  return [
    paint(clip(title, width), "bold"),
    "",
    ...lines,
    ...Array.from({ length: room - lines.length }, () => ""),
    paint(oneLine(notice, width), "yellow"),
    paint(clip(KEYS[mode.name], width), "dim"),
  ].slice(0, height);
}
