import { randomUUID } from "node:crypto";
import { basename, isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { type AttachedFile, LIMITS, type MessageOf, Refused } from "./messages.ts";

/** In the shape of an entry of SCV's queue. */
export interface ClientPrompt {
  readonly queue_id: string;
  revision: number;
  prompt: string;
  /** The `request_id` of its `turn.start`. */
  readonly submitter: string;
  readonly attachments: readonly AttachedFile[];
}

export function validatePrompt(prompt: string, attachments: readonly AttachedFile[]): void {
  const flaw =
    (prompt.trim() === "" && attachments.length === 0 && "The prompt is blank.") ||
    (Buffer.byteLength(prompt) > LIMITS.prompt &&
      "The prompt is larger than 256 KiB. Put it in a file, and name that.") ||
    (attachments.length > LIMITS.attachments && `A turn takes at most ${LIMITS.attachments} attachments.`) ||
    (attachments.some(({ path }) => !isAbsolute(path)) && "An attachment's path must be absolute.");
  if (flaw) throw new Refused("invalid_request", flaw);
}

export function checkedPrompt({ prompt, attachments, request_id }: MessageOf<"turn.start">): ClientPrompt {
  validatePrompt(prompt, attachments);
  return { queue_id: randomUUID(), revision: 1, prompt, submitter: request_id, attachments };
}

export function blocksOf({ prompt, attachments }: ClientPrompt, systemPrompt?: string | null): ContentBlock[] {
  return [
    ...[systemPrompt, prompt].flatMap((text) => (text ? [{ type: "text", text }] : [])),
    ...attachments.map(({ path, name }) => ({
      type: "resource_link",
      uri: pathToFileURL(path).href,
      name: name || basename(path),
    })),
  ];
}
