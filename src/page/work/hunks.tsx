import type { StructuredPatchHunk } from "diff";
import { type KeyboardEvent, memo, type ReactNode, useMemo, useState } from "react";
import {
  type ChangeData,
  Decoration,
  Diff,
  getChangeKey,
  type GutterOptions,
  Hunk,
  type HunkData,
} from "react-diff-view";
import { ShowAll } from "../parts/exact.tsx";
import { readable } from "../parts/readable.ts";
import { highlight } from "./highlight.ts";

const LINES_AT_FIRST = 400;
const NO_NEWLINE = " (no line break at the end)";
const STEPS: Readonly<Record<string, number | undefined>> = { ArrowDown: 1, ArrowUp: -1 };

/** Only a removed line is on the `old` side. */
export interface Line {
  readonly side: "old" | "new";
  readonly number: number;
  readonly code: string;
}

const lineOf = (change: ChangeData): Line => ({
  side: change.type === "delete" ? "old" : "new",
  number: change.type === "normal" ? change.newLineNumber : change.lineNumber,
  code: change.content,
});

const lacksBreak = (lines: readonly string[], index: number): boolean => lines[index + 1]?.startsWith("\\") ?? false;

/** Where only some lines end in CRLF, that is news, and is shown. */
const isAllCrlf = ({ lines }: StructuredPatchHunk): boolean =>
  lines.every((line, index) => line.endsWith("\r") || line.startsWith("\\") || lacksBreak(lines, index));

function forViewer(hunk: StructuredPatchHunk): HunkData {
  const [{ lines, ...range }, isCrlf] = [hunk, isAllCrlf(hunk)];
  let [oldLineNumber, newLineNumber] = [range.oldStart, range.newStart];
  const changes = lines.flatMap((line, index): ChangeData | [] => {
    const content = lacksBreak(lines, index)
      ? readable(line.slice(1)) + NO_NEWLINE
      : readable(line.slice(1, isCrlf ? -1 : undefined));
    if (line.startsWith("\\")) return [];
    if (line.startsWith("+")) return { type: "insert", isInsert: true, content, lineNumber: newLineNumber++ };
    if (line.startsWith("-")) return { type: "delete", isDelete: true, content, lineNumber: oldLineNumber++ };
    return { type: "normal", isNormal: true, content, oldLineNumber: oldLineNumber++, newLineNumber: newLineNumber++ };
  });
  return { ...range, content: `@@ -${range.oldStart} +${range.newStart} @@`, changes };
}

export const linesIn = (hunks: readonly StructuredPatchHunk[]): Line[] =>
  hunks.flatMap((hunk) => forViewer(hunk).changes.map(lineOf));

function firstLines(hunks: readonly HunkData[], most: number): HunkData[] {
  let left = most;
  return hunks.flatMap((hunk) => {
    const changes = hunk.changes.slice(0, left);
    left -= changes.length;
    return changes.length > 0 ? { ...hunk, changes } : [];
  });
}

/** Tab stops at a file's first line only, and the arrows go on from there. */
function moveByArrows(event: KeyboardEvent<HTMLButtonElement>): void {
  const step = STEPS[event.key];
  if (step === undefined) return;
  event.preventDefault();
  const all = [...event.currentTarget.closest("table")!.querySelectorAll<HTMLElement>("button.line")];
  all[all.indexOf(event.currentTarget) + step]?.focus();
}

interface Props {
  readonly path: string;
  readonly hunks: readonly StructuredPatchHunk[];
  /** What stands below a line. */
  readonly remarksOn?: (line: Line) => readonly ReactNode[];
  readonly onComment?: (line: Line) => void;
}

/** One file's changes, highlighted by the ending of its name. */
export const Hunks = memo(({ path, hunks: given, remarksOn, onComment }: Props): ReactNode => {
  const [all, setAll] = useState(false);
  const whole = useMemo(() => given.map(forViewer), [given]);
  const changes = whole.flatMap((hunk) => hunk.changes);
  const remarks = changes.map((change) => remarksOn?.(lineOf(change)) ?? []);
  const length = all ? changes.length : Math.max(LINES_AT_FIRST, remarks.findLastIndex((some) => some.length > 0) + 1);
  const hunks = useMemo(() => firstLines(whole, length), [whole, length]);
  const tokens = useMemo(() => highlight(path, hunks), [path, hunks]);
  const widgets = remarks.flatMap((some, index) => (some.length > 0 ? [[getChangeKey(changes[index]!), some]] : []));

  function renderGutter({ change, side, renderDefault }: GutterOptions): ReactNode {
    const line = lineOf(change);
    if (!onComment || side !== line.side) return renderDefault();
    return (
      <button
        type="button"
        className="line"
        tabIndex={change === changes[0] ? 0 : -1}
        aria-label={`Comment on ${side === "old" ? "removed " : ""}line ${line.number}`}
        onClick={() => onComment(line)}
        onKeyDown={moveByArrows}
      >
        {line.number}
      </button>
    );
  }
  return (
    <>
      <Diff
        viewType="unified"
        diffType="modify"
        hunks={hunks}
        tokens={tokens}
        widgets={Object.fromEntries(widgets)}
        renderGutter={renderGutter}
      >
        {() =>
          hunks.flatMap((hunk, index) => [
            ...(index > 0 ? [<Decoration key={`gap ${index}`}>⋯</Decoration>] : []),
            <Hunk key={index} hunk={hunk} />,
          ])
        }
      </Diff>
      {length < changes.length && <ShowAll onClick={() => setAll(true)} />}
    </>
  );
});
