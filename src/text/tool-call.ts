import { isRecord } from "../../adapters/wire/message.ts";

/** The first text among a tool call's ACP content. */
export function firstTextIn(content: readonly unknown[]): string | undefined {
  const texts = content.map((block) => (isRecord(block) && isRecord(block.content) ? block.content.text : undefined));
  return texts.find((text) => typeof text === "string");
}
