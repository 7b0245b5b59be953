import { type Applied, type ChangedFile, sizeOf } from "../../../machines/domain/work.ts";
import { describeFile, describeSize } from "../../text/changes.ts";
import { revealed } from "../../text/safe.ts";
import { someOf } from "../../text/some-of.ts";
import type { Colour, Paint } from "./colour.ts";
import { columns } from "./columns.ts";

const IN_HUNK: Readonly<Record<string, Colour>> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };

export function fileList(files: readonly ChangedFile[]): string {
  return files.length === 0 ? "No changes." : `${columns(files.map(describeFile))}\n${describeSize(sizeOf(files))}`;
}

export function describeApplied({ conversation, directory, files, marked, notes }: Applied, reverted = false): string {
  const heading = reverted
    ? `Took the last apply of ${conversation} out of ${directory}:`
    : `Applied ${conversation} to ${directory}:`;
  const done = files.length > 0 ? [heading, fileList(files)] : [`No file has changed in ${directory}.`];
  const toResolve = marked.length > 0 ? [`Resolve the conflict markers in: ${someOf(marked)}`] : [];
  return [...done, ...notes.map(revealed), ...toResolve].join("\n");
}

/** For a reader, who is shown every character that a terminal would obey or hide, and spared a binary file's bytes. */
export function paintPatch(patch: string, paint: Paint): string {
  let part: "header" | "hunk" | "binary" = "header";
  const lines = patch.split("\n").flatMap((line) => {
    if (line.startsWith("diff --git ")) part = "header";
    else if (line.startsWith("@@ ")) part = "hunk";
    else if (part === "binary") return [];
    else if (part === "header" && line === "GIT binary patch") {
      part = "binary";
      return paint("Binary, or not UTF-8. The patch in a pipe has its content.", "dim");
    }
    return paint(revealed(line.replace(/\r$/, "")), part === "header" ? "bold" : IN_HUNK[line[0] ?? ""]);
  });
  return lines.join("\n").replace(/(?<=[^\n])$/, "\n");
}
