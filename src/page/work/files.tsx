import { parsePatch, type StructuredPatch } from "diff";
import { memo, type ReactNode, useState } from "react";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import { describeFile } from "../../text/changes.ts";
import { Hunks } from "./hunks.tsx";

/** Beyond these, a file is drawn only once it is opened. */
const OPEN_AT_FIRST = { files: 25, lines: 1000 };

/** A file that has become a link has two sections. */
function sectionsByPath(patch: string): Map<string, StructuredPatch[]> {
  const sections = patch
    .split(/(?<=\n)(?=diff --git )/)
    .flatMap((section) => (section === "" ? [] : parsePatch(section.replace(/(?<=\n)GIT binary patch\n[^]*/, ""))));
  return Map.groupBy(sections, ({ oldFileName = "", newFileName = "", isDelete }) =>
    (isDelete ? oldFileName : newFileName).slice(2),
  );
}

function noteOn({ binary, from, added, removed }: ChangedFile, sections: readonly StructuredPatch[]): string {
  const modes = [...new Set(sections.flatMap(({ oldMode, newMode }) => [oldMode, newMode].filter(Boolean)))];
  const isUnshown = added + removed > 0 && sections.every(({ hunks }) => hunks.length === 0);
  const notes = [
    modes.length > 1 && `Its mode changes from ${modes.join(" to ")}.`,
    modes.length === 1 && modes[0] !== "100644" && `Its mode is ${modes[0]}.`,
    binary && "It is binary.",
    isUnshown && "It is not UTF-8, so its lines cannot be shown.",
    !binary && added + removed === 0 && (from === undefined ? "No line changes." : "Only its name changes."),
  ];
  return notes.filter(Boolean).join(" ");
}

function File({
  file,
  sections,
  index,
}: {
  file: ChangedFile;
  sections: readonly StructuredPatch[];
  index: number;
}): ReactNode {
  const [open, setOpen] = useState(index < OPEN_AT_FIRST.files && file.added + file.removed < OPEN_AT_FIRST.lines);
  const [[name, size], note] = [describeFile(file), noteOn(file, sections)];
  return (
    <details className="file" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="file-name">
        {name} <span>{size}</span>
      </summary>
      {note && <p>{note}</p>}
      {open &&
        sections.map(({ hunks }, place) => hunks.length > 0 && <Hunks key={place} path={file.path} hunks={hunks} />)}
    </details>
  );
}

export const Files = memo(({ files, patch }: { files: readonly ChangedFile[]; patch: string }): ReactNode => {
  const sections = sectionsByPath(patch);
  return files.map((file, index) => (
    <File key={file.path} file={file} sections={sections.get(file.path) ?? []} index={index} />
  ));
});
