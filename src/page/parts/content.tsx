// ACP's content, which need not be well formed.
import { structuredPatch, type StructuredPatchHunk } from "diff";
import { memo, type ReactNode } from "react";
import { isRecord } from "../../../adapters/wire/message.ts";
import type { DiffPlace } from "../../../machines/domain/approval.ts";
import { shownName } from "../../text/changes.ts";
import { Hunks } from "../work/hunks.tsx";
import { Exact } from "./exact.tsx";
import { WebLink } from "./prose.tsx";

const DIFF_TIME = 200;
const SHORT = 80;
/** No SVG, which is a document. */
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

const textIn = (value: unknown): string => (typeof value === "string" ? value : "");
const diffsIn = (content: readonly unknown[] = []) => content.filter(isRecord).filter(({ type }) => type === "diff");

export const hasDiff = (content?: readonly unknown[]): boolean => diffsIn(content).length > 0;

function allReplaced(before: string, after: string): StructuredPatchHunk {
  const signed = (sign: string, text: string): string[] => text.split("\n").map((line) => sign + line);
  const [gone, come] = [signed("-", before), signed("+", after)];
  return { oldStart: 1, oldLines: gone.length, newStart: 1, newLines: come.length, lines: [...gone, ...come] };
}

const Edit = memo(
  ({ diff: { path, oldText, newText, place: given } }: { diff: Record<string, unknown> }): ReactNode => {
    const place: Partial<DiffPlace> = isRecord(given) ? given : {};
    const inPlace = (text: unknown): string => textIn(place.before) + textIn(text) + textIn(place.after);
    const [before, after, shift] = [inPlace(oldText), inPlace(newText), (Number(place.line) || 1) - 1];
    const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_TIME });
    const hunks = (patch?.hunks ?? [allReplaced(before, after)]).map((hunk) => ({
      ...hunk,
      oldStart: hunk.oldStart + shift,
      newStart: hunk.newStart + shift,
      // These texts are parts of a file, so where they end says nothing.
      lines: hunk.lines.filter((line) => !line.startsWith("\\")),
    }));
    return (
      <div className="file">
        <div className="file-name">
          {shownName(textIn(path))}
          {place.replacesLines && ` (overwrites its ${Number(place.replacesLines)} lines)`}
          {place.occurrences && ` (the first of ${Number(place.occurrences)} places with this text)`}
        </div>
        <Hunks path={textIn(path)} hunks={hunks} />
      </div>
    );
  },
);

/** A block of a prompt, a reply or a tool's output. An image is shown only if its bytes have come with it. */
export function Block({ block }: { block: unknown }): ReactNode {
  if (!isRecord(block)) return null;
  const { type, text, mimeType, data, uri, name, resource } = block;
  if (typeof text === "string") return text !== "" && <Exact value={text} />;
  if (type === "image" && PICTURE.test(textIn(mimeType)) && textIn(data) !== "")
    return <img className="picture" alt="Attached" src={`data:${textIn(mimeType)};base64,${textIn(data)}`} />;
  if (isRecord(resource)) return <Exact value={[resource.uri, resource.text].map(textIn).join("\n")} />;
  const label = textIn(name) || [type, mimeType].map(textIn).filter(Boolean).join(": ");
  return <div>{textIn(uri) === "" ? `[${label}]` : <WebLink href={textIn(uri)}>{label}</WebLink>}</div>;
}

/** What a tool call has to show. */
export function Content({ items = [] }: { items?: readonly unknown[] }): ReactNode {
  return items
    .filter(isRecord)
    .map((item, index) =>
      item.type === "diff" ? <Edit key={index} diff={item} /> : <Block key={index} block={item.content} />,
    );
}

/** A tool's input, less the texts that its diffs or its card show already. */
export function RestOfInput({
  input,
  content,
  shown = [],
}: {
  input: unknown;
  content?: readonly unknown[];
  shown?: readonly unknown[];
}): ReactNode {
  if (!isRecord(input)) return input != null && <Exact value={input} />;
  const seen = new Set([
    ...shown,
    ...diffsIn(content).flatMap(({ path, oldText, newText }) => [path, oldText, newText]),
  ]);
  const rest = Object.entries(input).filter(([, value]) => value !== null && !seen.has(value));
  const inOneLine = JSON.stringify(Object.fromEntries(rest), null, 1).replace(/\n */g, " ");
  return rest.length > 0 && <Exact value={inOneLine.length <= SHORT ? inOneLine : Object.fromEntries(rest)} />;
}
