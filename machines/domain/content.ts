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

/** The Markdown fence that nothing in the text can end. */
export const fenceFor = (text: string): string =>
  "`".repeat(text.matchAll(/`+/g).reduce((most, [run]) => Math.max(most, run.length + 1), 3));

interface Resource {
  readonly uri?: string;
  readonly mimeType?: string | null;
  readonly text?: string;
  readonly blob?: string;
}

/** What else a block could be sent as, best first. */
function otherFormsOf(block: ContentBlock): ContentBlock[] {
  const { uri, mimeType, text, blob } = (block.type === "resource" ? (block.resource ?? {}) : block) as Resource;
  if (block.type === "resource" && typeof text === "string") {
    const fence = fenceFor(text);
    return [{ type: "text", text: `\n${uri}:\n${fence}\n${text}\n${fence}\n` }];
  }
  const medium = /^(image|audio)\//.exec(String(mimeType))?.[1];
  const isFile = typeof uri === "string" && uri.startsWith("file:");
  return [
    ...(medium && blob !== undefined ? [{ type: medium, mimeType, data: blob }] : []),
    ...(isFile ? [{ type: "resource_link", uri, name: uri.slice(uri.lastIndexOf("/") + 1) }] : []),
  ];
}

/** Each block that the agent does not take is put in a form that it does, where there is one. */
export function inFormsTaken(prompt: readonly ContentBlock[], taken = PLAIN_CONTENT): ContentBlock[] {
  const isTaken = ({ type }: ContentBlock): boolean => taken.includes(type);
  return prompt.map((block) => (isTaken(block) ? block : (otherFormsOf(block).find(isTaken) ?? block)));
}

export function contentRefusal(
  agent: string,
  prompt: readonly ContentBlock[],
  taken: readonly string[],
): Failure | undefined {
  const type = inFormsTaken(prompt, taken).find((block) => !taken.includes(block.type))?.type;
  const what = type === "resource" ? "embedded files" : `content of the type "${type}"`;
  return type === undefined
    ? undefined
    : { code: "usage.invalid", message: `${agent} takes no ${what}. Put it in a file, and name that in the prompt.` };
}
