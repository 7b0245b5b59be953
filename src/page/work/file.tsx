import type { StructuredPatch } from "diff";
import { memo, type ReactNode, useEffect, useRef, useState } from "react";
import type { Finding } from "../../../machines/domain/verdict.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import { describeFile } from "../../text/changes.ts";
import { FindingNote } from "./check.tsx";
import { addComment, type Comment, CommentBox, keyOf } from "./comments.tsx";
import { Hunks, type Line, linesIn } from "./hunks.tsx";

/** Beyond these, a file is drawn only once it is opened. */
const OPEN_AT_FIRST = { files: 25, lines: 1000 };

/** Where the reader has asked to go. Each asking is another object. */
export type Goal = Pick<Finding, "path" | "line">;

function noteOn({ binary, from, added, removed }: ChangedFile, sections: readonly StructuredPatch[]): string {
  const modes = [...new Set(sections.flatMap(({ oldMode, newMode }) => [oldMode, newMode].filter(Boolean)))];
  const isUnshown = added + removed > 0 && sections.length > 0 && sections.every(({ hunks }) => hunks.length === 0);
  const notes = [
    modes.length > 1 && `Its mode changes from ${modes.join(" to ")}.`,
    modes.length === 1 && modes[0] !== "100644" && `Its mode is ${modes[0]}.`,
    binary && "It is binary.",
    isUnshown && "It is not UTF-8, so its lines cannot be shown.",
    !binary && added + removed === 0 && (from === undefined ? "No line changes." : "Only its name changes."),
  ];
  return notes.filter(Boolean).join(" ");
}

interface Props {
  readonly conversation: string;
  readonly file: ChangedFile;
  readonly sections: readonly StructuredPatch[] | undefined;
  readonly index: number;
  readonly findings: readonly Finding[] | undefined;
  readonly comments: readonly Comment[] | undefined;
  readonly takesComments: boolean;
  readonly goal: Goal | undefined;
}

function Body({ conversation, file, sections = [], findings = [], comments = [], takesComments }: Props): ReactNode {
  const [{ path }, note] = [file, noteOn(file, sections)];
  const remarks = [
    ...findings.map((finding, index) => ({
      isOn: ({ side, number }: Line) => side === "new" && number === finding.line,
      node: <FindingNote key={index} finding={finding} />,
    })),
    ...comments.map((comment) => ({
      isOn: (line: Line) => line.number === comment.number && keyOf({ ...line, path }) === keyOf(comment),
      node: <CommentBox key={keyOf(comment)} conversation={conversation} comment={comment} />,
    })),
  ];
  const lines = remarks.length > 0 ? sections.flatMap(({ hunks }) => linesIn(hunks)) : [];
  const remarksOn = (line: Line): ReactNode[] => remarks.flatMap(({ isOn, node }) => (isOn(line) ? node : []));
  const onComment = takesComments ? (line: Line): void => addComment(conversation, { ...line, path }) : undefined;
  return (
    <>
      {note && <p>{note}</p>}
      {remarks.flatMap(({ isOn, node }) => (lines.some(isOn) ? [] : node))}
      {sections.map(
        ({ hunks }, place) =>
          hunks.length > 0 && (
            <Hunks key={place} path={path} hunks={hunks} remarksOn={remarksOn} onComment={onComment} />
          ),
      )}
    </>
  );
}

/** A remark whose line is not among the changes stands at the top. */
export const File = memo((props: Props): ReactNode => {
  const { file, index, findings, comments, goal } = props;
  const isSmall = index < OPEN_AT_FIRST.files && file.added + file.removed < OPEN_AT_FIRST.lines;
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? (isSmall || (findings ?? comments) !== undefined);
  const [box, [reached, setReached]] = [useRef<HTMLDetailsElement>(null), useState<Goal>()];
  if (goal && goal !== reached) {
    setReached(goal);
    setOpen(true);
  }
  useEffect(() => {
    if (!reached) return;
    const finding = box.current!.querySelector<HTMLElement>(`[data-line="${reached.line}"]`);
    const target = finding ?? box.current!.querySelector("summary")!;
    target.scrollIntoView({ block: finding ? "center" : "start" });
    target.focus({ preventScroll: true });
  }, [reached]);
  const [name, size] = describeFile(file);
  return (
    <details ref={box} className="file" open={open}>
      <summary className="file-name" onClick={(click) => (click.preventDefault(), setOpen(!open))}>
        {name} <span>{size}</span>
      </summary>
      {open && <Body {...props} />}
    </details>
  );
});
