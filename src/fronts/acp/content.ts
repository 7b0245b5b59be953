import { z } from "zod";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { cutToBytes } from "../../api/reply.ts";

const KIB = 1024;
/** With room for the message around the content. */
const MAX_UPDATE = 254 * KIB;
/** JSON spends at most six bytes on a UTF-16 unit. */
const CHUNK = 40 * KIB;

const optionalText = z.string().nullish();
const shared = {
  _meta: z.record(z.string(), z.unknown()).nullish(),
  annotations: z
    .looseObject({
      audience: z.array(z.enum(["user", "assistant"])).nullish(),
      lastModified: optionalText,
      priority: z.number().nullish(),
    })
    .nullish(),
};
const resource = { uri: z.string(), mimeType: optionalText };

export const Block = z.discriminatedUnion("type", [
  z.looseObject({ ...shared, type: z.literal("text"), text: z.string() }),
  z.looseObject({
    ...shared,
    type: z.enum(["image", "audio"]),
    data: z.string(),
    mimeType: z.string(),
    uri: optionalText,
  }),
  z.looseObject({
    ...shared,
    ...resource,
    type: z.literal("resource_link"),
    name: z.string(),
    title: optionalText,
    description: optionalText,
    size: z.int().min(0).nullish(),
  }),
  z.looseObject({
    ...shared,
    type: z.literal("resource"),
    resource: z.union([
      z.looseObject({ ...resource, text: z.string() }),
      z.looseObject({ ...resource, blob: z.string() }),
    ]),
  }),
]);

/** A child's terminals and sessions mean nothing to our client, so those kinds are left out. */
export const ToolContent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("content"), content: Block }),
  z.object({ type: z.literal("diff"), path: z.string(), oldText: optionalText, newText: z.string() }),
]);
export const Location = z.object({ path: z.string(), line: z.uint32().nullish().catch(undefined) });
export const PlanEntry = z.object({
  content: z.string(),
  priority: z.enum(["high", "medium", "low"]).catch("medium"),
  status: z.enum(["pending", "in_progress", "completed"]).catch("pending"),
});

/** What a child sent need not be valid ACP. What we send must be. */
export function valid<Item>(schema: z.ZodType<Item>, items: readonly unknown[]): Item[] {
  return items.flatMap((item) => schema.safeParse(item).data ?? []);
}

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? "");
const note = (what: string): string =>
  `[${what} was cut here, being too large for one update. \`agentctl logs\` has all of it.]`;

export const textContent = (text: string): z.infer<typeof ToolContent> => ({
  type: "content",
  content: { type: "text", text },
});

export function cutText(text: string, bytes: number): string {
  if (sizeOf(text) <= bytes) return text;
  const hopeful = cutToBytes(text, bytes * 0.9);
  return `${sizeOf(hopeful) <= bytes ? hopeful : cutToBytes(text, bytes / 6)}\n${note("The text")}`;
}

/** As many of the first items as fit. */
export function leading<Item>(items: readonly Item[], bytes = MAX_UPDATE): Item[] {
  const excess = items.findIndex((item) => (bytes -= sizeOf(item) + 1) < 0);
  return items.slice(0, excess === -1 ? undefined : excess);
}

/** Blocks that each fit in an update. Text is split, and never inside a surrogate pair. */
export function pieces(block: ContentBlock): ContentBlock[] {
  const fits = sizeOf(block) <= MAX_UPDATE;
  if (fits && Block.safeParse(block).success) return [block];
  if (block.type !== "text") return [{ type: "text", text: fits ? "[Unreadable content]" : note("An attachment") }];
  const [text, parts] = [block.text ?? "", [] as ContentBlock[]];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + CHUNK + Number((text.codePointAt(start + CHUNK - 1) ?? 0) > 0xffff);
    parts.push({ type: "text", text: text.slice(start, end) });
  }
  return parts;
}

export interface ToolCall {
  readonly toolCallId: string;
  readonly title: string;
  readonly kind: string;
  readonly status?: string;
  readonly content?: readonly z.infer<typeof ToolContent>[];
  readonly locations?: readonly object[];
  readonly rawInput?: unknown;
  readonly rawOutput?: unknown;
}

function cutRaw(value: unknown): unknown {
  if (sizeOf(value) <= 32 * KIB) return value;
  return cutText(typeof value === "string" ? value : JSON.stringify(value), 32 * KIB);
}

/** Half a diff or half an image would mislead, so only text is kept in part. */
function cutContent(content: NonNullable<ToolCall["content"]>): ToolCall["content"] {
  const kept = leading(content, 80 * KIB);
  const next = content[kept.length];
  if (!next) return kept;
  const beginning = next.type === "content" && next.content.type === "text" ? cutText(next.content.text, 80 * KIB) : "";
  return [
    ...kept,
    textContent(beginning.endsWith(note("The text")) ? beginning : `${beginning}\n${note("The output")}`),
  ];
}

export function fitted(call: ToolCall): ToolCall {
  if (sizeOf(call) <= MAX_UPDATE) return call;
  return {
    ...call,
    title: cutText(call.title, 8 * KIB),
    content: call.content && cutContent(call.content),
    locations: call.locations && leading(call.locations, 8 * KIB),
    rawInput: cutRaw(call.rawInput),
    rawOutput: cutRaw(call.rawOutput),
  };
}
