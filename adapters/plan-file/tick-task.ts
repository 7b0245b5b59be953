// This brings the Markdown parser with it, so load it with `import()`.
import { decodeText, encodingOf } from "../files/decode-text.ts";
import { findTasks } from "./find-tasks.ts";
import { topLevelNodesOf } from "./task-blocks.ts";

function encode(text: string, encoding: ReturnType<typeof encodingOf>): Buffer {
  return encoding === "utf-16be" ? Buffer.from(text, "utf-16le").swap16() : Buffer.from(text, encoding);
}

/**
 * The file with the task's box ticked, or its steps' boxes if it has none, and no other byte changed. Undefined if there is nothing to tick.
 * The title counts before the id, which may be a position that has since shifted.
 */
export function tickTask(bytes: Uint8Array, task: { id: string; title: string }): Uint8Array | undefined {
  const file = decodeText(bytes)?.replace(/^\uFEFF+/, "");
  if (file === undefined) return undefined;
  const namesakes = findTasks(topLevelNodesOf(file), file).filter(({ title }) => title === task.title);
  const found = namesakes.length === 1 ? namesakes[0] : namesakes.find(({ id }) => id === task.id);
  const open = found?.checkboxes.filter(({ ticked }) => !ticked) ?? [];
  if (open.length === 0) return undefined;

  const ticked = open.reduceRight((text, { start, end }) => `${text.slice(0, start)}x${text.slice(end)}`, file);
  const encoding = encodingOf(bytes);
  const byteOrderMark = bytes.subarray(0, bytes.length - encode(file, encoding).length);
  return Buffer.concat([byteOrderMark, encode(ticked, encoding)]);
}
