import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { TextUpdate, ToolUpdate } from "../../../machines/domain/events.ts";
import type { ToolCall } from "./messages.ts";

const DETAILS = ["content", "locations", "rawInput", "rawOutput"] as const;

/** Turns one turn's ACP patches into updates that stand on their own, and remembers what an outcome depends on. */
export class Transcript {
  readonly #calls = new Map<string, ToolCall>();
  /** Open calls that have not been asked about. No other call's details may stand in for a request's own. */
  readonly #unasked = new Map<string, ToolCall>();
  readonly #talkedPast = new Set<string>();
  #unnamed: { type: string; id: string } | undefined;
  #callSinceText = false;

  /** A request was denied, and the agent has neither said nor begun anything since. */
  silentSinceDenial = false;
  lastChunk = "";

  text(type: TextUpdate["type"], content: ContentBlock, messageId: string | null | undefined): TextUpdate {
    if (type === "message") [this.silentSinceDenial, this.lastChunk] = [false, content.text ?? ""];
    if (this.#callSinceText) for (const { toolCallId } of this.openCalls) this.#talkedPast.add(toolCallId);
    this.#callSinceText = false;
    if (!messageId && this.#unnamed?.type !== type)
      this.#unnamed = { type, id: `message-${randomBytes(6).toString("hex")}` };
    const update = { type, messageId: messageId || this.#unnamed!.id, text: content.text ?? "" };
    return content.type === "text" && !content.annotations ? update : { ...update, content };
  }

  /** `begins` is for the first word of a call, whose id may have been used before. */
  tool(patch: ToolCall, { begins = false } = {}): ToolUpdate {
    const { toolCallId, title, kind, status } = this.#merge(patch);
    const unasked = begins ? { toolCallId } : this.#unasked.get(toolCallId);
    if (unasked && isOpen({ status })) this.#unasked.set(toolCallId, laidOver(unasked, patch));
    else this.#unasked.delete(toolCallId);
    const update: ToolUpdate = {
      type: "tool",
      toolCallId,
      title: title ?? "",
      kind: kind ?? "other",
      status: status ?? "pending",
    };
    const details = DETAILS.flatMap((field) => (patch[field] == null ? [] : [[field, patch[field]]]));
    return { ...update, ...Object.fromEntries(details) };
  }

  /** Agents leave out of a permission request what they have already sent of its call. */
  askedAbout(request: ToolCall): ToolCall {
    const { toolCallId, rawInput } = request;
    const announced = this.#unasked.get(toolCallId) ?? { toolCallId };
    this.#unasked.delete(toolCallId);
    this.#merge({ ...request, status: undefined });
    const differs =
      !isEmpty(rawInput) && !isEmpty(announced.rawInput) && !isDeepStrictEqual(rawInput, announced.rawInput);
    return laidOver(differs ? { toolCallId } : announced, request);
  }

  #merge(patch: ToolCall): ToolCall {
    const before = this.#calls.get(patch.toolCallId);
    if (!before) [this.#unnamed, this.silentSinceDenial] = [undefined, false];
    this.#talkedPast.delete(patch.toolCallId);
    this.#callSinceText = true;
    const { toolCallId, title, kind, status } = patch;
    const call = laidOver(before ?? { toolCallId }, { toolCallId, title, kind, status });
    this.#calls.set(call.toolCallId, call);
    return call;
  }

  /** A call that the agent has talked past is no reason for its silence. */
  get awaitsCall(): boolean {
    return this.openCalls.some(({ toolCallId }) => !this.#talkedPast.has(toolCallId));
  }

  /** Takes over a call from an earlier turn. */
  adopt(call: ToolCall): void {
    this.#calls.set(call.toolCallId, call);
    this.#talkedPast.add(call.toolCallId);
  }

  /** Calls that the agent announced and has not ended. One that was only ever asked about has no status. */
  get openCalls(): ToolCall[] {
    return [...this.#calls.values()].filter(isOpen);
  }
}

const isEmpty = (value: unknown): boolean =>
  value == null || (typeof value === "object" && Object.keys(value).length === 0);

function laidOver(call: ToolCall, patch: ToolCall): ToolCall {
  const given = Object.entries(patch).filter(([field, value]) => (field in call ? !isEmpty(value) : value != null));
  return { ...call, ...Object.fromEntries(given) };
}

function isOpen({ status }: Pick<ToolCall, "status">): boolean {
  return status === "pending" || status === "in_progress";
}
