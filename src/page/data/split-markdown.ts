/** A long message becomes several entries, so that only those in view are parsed and laid out. */
const LENGTH = { soft: 4000, hard: 16_000 };
const FENCE = /^ {0,12}(`{3,80}|~{3,80})(.*)$/;

/** The fence of the code block that is open after this line, or undefined. */
function fenceAfter(line: string, open: string | undefined): string | undefined {
  const [, fence, rest] = FENCE.exec(line.trimEnd()) ?? [];
  if (fence === undefined) return open;
  if (open !== undefined) return fence.startsWith(open) && rest === "" ? undefined : open;
  return fence.startsWith("`") && rest!.includes("`") ? undefined : fence;
}

/** Cuts after a paragraph, or failing that, after a line or anywhere. A code block that is cut begins again in the rest. */
export function splitMarkdown(text: string): readonly [first: string, rest: string] | undefined {
  if (text.length <= LENGTH.soft) return undefined;
  let [end, open] = [0, undefined as string | undefined];
  for (const line of text.slice(0, LENGTH.hard).split("\n").slice(0, -1)) {
    end += line.length + 1;
    open = fenceAfter(line, open);
    if (line === "" && open === undefined && end > LENGTH.soft) return [text.slice(0, end), text.slice(end)];
  }
  if (text.length <= LENGTH.hard) return undefined;
  if (end <= LENGTH.soft) end = LENGTH.hard - Number(text.codePointAt(LENGTH.hard - 1)! > 0xffff);
  return [text.slice(0, end), (open === undefined ? "" : `${open}\n`) + text.slice(end)];
}
