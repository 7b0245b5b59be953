import type { ToolUpdate } from "../../machines/domain/events.ts";

/** In characters. The end of a command's output says most. */
export const KEPT_OUTPUT = 64 * 1024;

/** What a command printed and how it ended, as a tool call has them. */
export function commandResult(
  whole: string,
  exitCode: number | null,
): Required<Pick<ToolUpdate, "content" | "rawOutput">> {
  // The word at the cut goes too, since half a credential could not be hidden.
  const output = whole.length > KEPT_OUTPUT ? `[…]${whole.slice(-KEPT_OUTPUT).replace(/^\S*/, "")}` : whole;
  const content = output === "" ? [] : [{ type: "content", content: { type: "text", text: output } }];
  return { content, rawOutput: { output, exitCode } };
}
