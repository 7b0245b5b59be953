import { isRecord } from "../../adapters/wire/message.ts";

/** The directory that a tool's input names for its command, as written. */
export function namedDirectory(input: unknown): string | undefined {
  const given = isRecord(input) ? (input.cwd ?? input.workdir ?? input.directory ?? input.dir_path) : undefined;
  return typeof given === "string" ? given : undefined;
}

/** The first text among a tool call's ACP content. */
export function firstTextIn(content: readonly unknown[]): string | undefined {
  const texts = content.map((block) => (isRecord(block) && isRecord(block.content) ? block.content.text : undefined));
  return texts.find((text) => typeof text === "string");
}
