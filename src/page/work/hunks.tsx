import type { StructuredPatchHunk } from "diff";
import { memo, type ReactNode, useState } from "react";
import { type ChangeData, Decoration, Diff, Hunk, type HunkData } from "react-diff-view";
import { revealed } from "../../text/safe.ts";
import { ShowAll } from "../parts/exact.tsx";
import { highlight } from "./highlight.ts";

const LINES_AT_FIRST = 400;
const NO_NEWLINE = " (no line break at the end)";

function forViewer({ lines, ...range }: StructuredPatchHunk): HunkData {
  let [oldLineNumber, newLineNumber] = [range.oldStart, range.newStart];
  const changes = lines.flatMap((line, index): ChangeData | [] => {
    const content = revealed(line.slice(1)) + (lines[index + 1]?.startsWith("\\") ? NO_NEWLINE : "");
    if (line.startsWith("\\")) return [];
    if (line.startsWith("+")) return { type: "insert", isInsert: true, content, lineNumber: newLineNumber++ };
    if (line.startsWith("-")) return { type: "delete", isDelete: true, content, lineNumber: oldLineNumber++ };
    return { type: "normal", isNormal: true, content, oldLineNumber: oldLineNumber++, newLineNumber: newLineNumber++ };
  });
  return { ...range, content: `@@ -${range.oldStart} +${range.newStart} @@`, changes };
}

function firstLines(hunks: readonly StructuredPatchHunk[], most: number): StructuredPatchHunk[] {
  let left = most;
  return hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, left);
    left -= lines.length;
    return lines.length > 0 ? { ...hunk, lines } : [];
  });
}

/** One file's changes, highlighted by the ending of its name. */
export const Hunks = memo(
  ({ path, hunks: given }: { path: string; hunks: readonly StructuredPatchHunk[] }): ReactNode => {
    const [all, setAll] = useState(false);
    const cut = !all && given.reduce((sum, { lines }) => sum + lines.length, 0) > LINES_AT_FIRST;
    const hunks = (cut ? firstLines(given, LINES_AT_FIRST) : given).map(forViewer);
    return (
      <>
        <Diff viewType="unified" diffType="modify" hunks={hunks} tokens={highlight(path, hunks)}>
          {() =>
            hunks.flatMap((hunk, index) => [
              ...(index > 0 ? [<Decoration key={`gap ${index}`}>⋯</Decoration>] : []),
              <Hunk key={index} hunk={hunk} />,
            ])
          }
        </Diff>
        {cut && <ShowAll onClick={() => setAll(true)} />}
      </>
    );
  },
);
