import type { Failure } from "./failure.ts";

/** An ACP content block. */
export interface ContentBlock {
  readonly type: string;
  readonly text?: string;
  readonly [field: string]: unknown;
}

export function textOf(blocks: readonly ContentBlock[]): string {
  return blocks
    .map((block) => block.text ?? (typeof block.uri === "string" ? block.uri : `[${block.type}]`))
    .join("\n");
}

/** What an agent has said of itself. */
export interface Offer {
  readonly models: readonly { readonly value: string; readonly name: string }[];
  /** The one that it uses unless told otherwise. */
  readonly model: string | null;
  /** Its slash commands. */
  readonly commands: readonly {
    readonly name: string;
    readonly description: string;
    readonly input?: { readonly hint: string } | null;
  }[];
  /** The types of content block that it takes. Null until it has said. */
  readonly content: readonly string[] | null;
}

export const PLAIN_CONTENT: readonly string[] = ["text", "resource_link"];

export function contentRefusal(
  agent: string,
  prompt: readonly ContentBlock[],
  taken: readonly string[],
): Failure | undefined {
  const type = prompt.find((block) => !taken.includes(block.type))?.type;
  const what = type === "resource" ? "embedded files" : `content of the type "${type}"`;
  return type === undefined
    ? undefined
    : { code: "usage.invalid", message: `${agent} takes no ${what}. Put it in a file, and name that in the prompt.` };
}
