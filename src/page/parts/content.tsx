import { Button } from "@mantine/core";
import { structuredPatch } from "diff";
import { memo, type ReactNode, useState } from "react";
import { revealed } from "../../text/safe.ts";

const AT_FIRST = { characters: 20_000, lines: 400 };
const DIFF_TIME = 200;

const textIn = (value: unknown): string => (typeof value === "string" ? value : "");

function ShowAll({ onClick }: { onClick: () => void }): ReactNode {
  return (
    <Button size="compact-xs" variant="light" color="orange" onClick={onClick}>
      There is more. Show all
    </Button>
  );
}

/** Text with nothing dropped and nothing invisible. */
export function Exact({ value }: { value: unknown }): ReactNode {
  const [all, setAll] = useState(false);
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const cut = !all && text.length > AT_FIRST.characters;
  return (
    <pre className="exact">
      {revealed(cut ? text.slice(0, AT_FIRST.characters) : text)}
      {cut && <ShowAll onClick={() => setAll(true)} />}
    </pre>
  );
}

const Diff = memo(({ path, before, after }: { path: string; before: string; after: string }): ReactNode => {
  const [all, setAll] = useState(false);
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_TIME });
  const signed = (sign: string, text: string): string[] => text.split("\n").map((line) => sign + line);
  const lines = patch?.hunks.flatMap((hunk) => [`@@ ${hunk.newStart}`, ...hunk.lines]) ?? [
    ...signed("-", before),
    ...signed("+", after),
  ];
  return (
    <div className="diff">
      <div>{revealed(path)}</div>
      {lines.slice(0, all ? undefined : AT_FIRST.lines).map((line, index) => (
        <div key={index} data-sign={line[0]}>
          {revealed(line)}
        </div>
      ))}
      {!all && lines.length > AT_FIRST.lines && <ShowAll onClick={() => setAll(true)} />}
    </div>
  );
});

export const hasDiff = (content: readonly unknown[] = []): boolean =>
  content.some((item) => (item as { type?: unknown } | null)?.type === "diff");

/** A tool call's ACP content, which need not be well formed. */
export function Content({ items = [] }: { items?: readonly unknown[] }): ReactNode {
  return items.map((item, index) => {
    const { type, path, oldText, newText, content } = (item ?? {}) as Record<string, unknown>;
    if (type === "diff")
      return <Diff key={index} path={textIn(path)} before={textIn(oldText)} after={textIn(newText)} />;
    const text = textIn((content as { text?: unknown } | undefined)?.text);
    return text !== "" && <Exact key={index} value={text} />;
  });
}
