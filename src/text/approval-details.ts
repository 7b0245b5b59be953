import { isRecord } from "../../adapters/wire/message.ts";
import type { Approval } from "../../machines/domain/approval.ts";
import { revealed } from "./safe.ts";

const MAX_LINES = 40;
const MAX_LINE_LENGTH = 400;

/** Only the changed middle: the lines that both texts begin or end with are left out. */
function diffLines({ path, oldText, newText }: Record<string, unknown>): string[] {
  const [before, after] = [oldText, newText].map((text) =>
    typeof text === "string" ? text.replace(/\n$/, "").split("\n") : [],
  ) as [string[], string[]];
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middle = (lines: string[], sign: string): string[] =>
    lines.slice(head, lines.length - tail).map((line) => `${sign} ${line}`);
  return [`${String(path)}:${head + 1}`, ...middle(before, "-"), ...middle(after, "+")];
}

/** What a person needs besides the summary: where it would happen, and the diff or the tool's input. */
export function approvalDetails({ kind, input, content, cwd }: Approval): string {
  const diffs = content.filter(isRecord).filter(({ type }) => type === "diff");
  const inSummary = kind === "execute" || kind === "launch" || input === null;
  const lines =
    diffs.length > 0 ? diffs.flatMap(diffLines) : inSummary ? [] : JSON.stringify(input, null, 2).split("\n");
  const shown = lines.slice(0, MAX_LINES).map((line) => line.slice(0, MAX_LINE_LENGTH));
  const cut =
    shown.join("").length < lines.join("").length ? ["… `agentctl approvals --output json` has the rest"] : [];
  const directory = isRecord(input) && typeof input.cwd === "string" ? input.cwd : cwd;
  return revealed([`in ${directory}`, ...shown, ...cut].join("\n"));
}
