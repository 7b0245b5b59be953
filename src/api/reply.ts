import type { TextUpdate } from "../../machines/domain/events.ts";

/** Returns a function that gives each chunk's part of the reply. Separate messages become separate paragraphs. */
export function replyJoiner(): (chunk: TextUpdate) => string {
  let last: TextUpdate | undefined;
  return (chunk) => {
    if (chunk.text === "") return "";
    const runsOn = last !== undefined && last.messageId !== chunk.messageId && !last.text.endsWith("\n");
    last = chunk;
    return runsOn ? `\n\n${chunk.text}` : chunk.text;
  };
}

/** Never in the middle of a character. */
export function cutToBytes(text: string, limit: number): string {
  if (Buffer.byteLength(text) <= limit) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(limit)).read);
}
