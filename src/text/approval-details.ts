import { namedDirectory } from "../../adapters/agents/tool-input.ts";
import { isRecord } from "../../adapters/wire/message.ts";
import type { Approval, DiffPlace } from "../../machines/domain/approval.ts";
import { revealed } from "./safe.ts";
import { firstTextIn } from "./tool-call.ts";

const MAX_LINES = 40;
const MAX_LINE_LENGTH = 400;
const CONTEXT_LINES = 3;
const THE_REST = "… `agentctl approvals --output json` has the rest";

function abridged(lines: readonly string[]): string[] {
  const shown = lines.slice(0, MAX_LINES).map((line) => line.slice(0, MAX_LINE_LENGTH));
  return shown.length < lines.length || shown.join("").length < lines.join("").length ? [...shown, THE_REST] : shown;
}

function headingOf(path: unknown, line: number, place: Partial<DiffPlace>): string {
  if (place.replacesLines) return `${String(path)} (overwrites its ${place.replacesLines} lines)`;
  const again = place.occurrences ? ` (the first of ${place.occurrences} places with this text)` : "";
  return place.line === undefined ? String(path) : `${String(path)}:${line}${again}`;
}

// Not the diff package, which takes over a second for 5,000 reordered lines, and an agent chooses the text.
/** The changed middle, with a few of the lines that both texts begin and end with. */
function diffLines({ path, oldText, newText, place: given }: Record<string, unknown>): string[] {
  const place: Partial<DiffPlace> = isRecord(given) ? given : {};
  const [before, after] = [oldText, newText].map((text) => {
    const whole = `${place.before ?? ""}${typeof text === "string" ? text : ""}${place.after ?? ""}`;
    return whole === "" ? [] : whole.replace(/\n$/, "").split("\n");
  }) as [string[], string[]];
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const marked = (sign: string, lines: string[]): string[] => lines.map((line) => `${sign} ${line}`);
  const changes = [
    ...marked(" ", before.slice(Math.max(0, head - CONTEXT_LINES), head)),
    ...marked("-", before.slice(head, before.length - tail)),
    ...marked("+", after.slice(head, after.length - tail)),
    ...marked(" ", before.slice(before.length - tail).slice(0, CONTEXT_LINES)),
  ];
  return [headingOf(path, (place.line ?? 1) + head, place), ...abridged(changes)];
}

/** What an agent wants agreed to before it leaves its planning mode. */
export function planIn({ kind, input, content }: Approval): string | undefined {
  if (kind !== "switch_mode") return undefined;
  return isRecord(input) && typeof input.plan === "string" ? input.plan : firstTextIn(content);
}

/** Where it would happen. A command may name a directory of its own. */
export function directoryIn({ kind, input, cwd }: Approval): string {
  const named = namedDirectory(input);
  return named !== undefined && (kind === "execute" || "cwd" in (input as object)) ? named : cwd;
}

/** What a person needs besides the summary: where it would happen, and the diff, the plan or the tool's input. */
export function approvalDetails(approval: Approval): string {
  const { kind, input, content, besides } = approval;
  const diffs = content.filter(isRecord).filter(({ type }) => type === "diff");
  const plan = planIn(approval);
  const isShown = !besides && (kind === "execute" || kind === "launch" || diffs.length > 0 || plan !== undefined);
  const inputLines = isShown || input === null ? [] : abridged(JSON.stringify(input, null, 2).split("\n"));
  return revealed(
    [`in ${directoryIn(approval)}`, ...diffs.flatMap(diffLines), ...(plan ? [plan] : []), ...inputLines].join("\n"),
  );
}
