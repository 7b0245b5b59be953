import { randomBytes } from "node:crypto";
import { z } from "zod";
import { TOOL_KINDS } from "../../../machines/domain/approval.ts";
import type { ToolUpdate, Update } from "../../../machines/domain/events.ts";
import type { Host } from "../adapter.ts";
import type { TurnContext } from "./contract.ts";

/** As it will be stored. A value that JSON cannot hold must fail the agent's turn, not the journal's commit. */
const json = z.unknown().transform((value) => JSON.parse(JSON.stringify(value) ?? "null") as unknown);
const kind = z.enum(TOOL_KINDS);
const tokens = z.int().min(0).nullable();

const Emitted = json.pipe(
  z.discriminatedUnion("type", [
    z.object({ type: z.enum(["message", "thought"]), messageId: z.string(), text: z.string() }),
    z.object({
      type: z.literal("tool"),
      toolCallId: z.string(),
      title: z.string(),
      kind,
      status: z.enum(["pending", "in_progress", "completed", "failed"]),
      content: z.array(z.unknown()).optional(),
      locations: z.array(z.unknown()).optional(),
      rawInput: z.unknown().optional(),
      rawOutput: z.unknown().optional(),
    }),
    z.object({ type: z.literal("plan"), entries: z.array(z.looseObject({ content: z.string(), status: z.string() })) }),
    z.object({ type: z.literal("notice"), text: z.string() }),
  ]),
);
const Asked = z.object({
  kind,
  title: z.string(),
  command: z.string().optional(),
  paths: z.array(z.string()).default([]),
  input: json.optional(),
});
const Cost = z.object({ amount: z.string().regex(/^\d{1,15}(\.\d+)?$/), currency: z.string().min(1) });
const Used = json.pipe(
  z.object({ inputTokens: tokens, outputTokens: tokens, cost: z.array(Cost).nullable() }).partial(),
);

function checked<Value>(what: string, schema: z.ZodType<Value>, value: unknown): Value {
  const { data, error } = schema.safeParse(value);
  if (error) throw new TypeError(`${what}: ${z.prettifyError(error)}`);
  return data;
}

export const storable = (value: unknown): unknown => checked("save", json, value);

/** The means by which an embedder's agent speaks in one turn. Once the turn is over, they do nothing. */
export class TurnOutput implements Pick<TurnContext, "say" | "emit" | "ask" | "use"> {
  readonly #host: Host;
  readonly #over = new AbortController();
  readonly #open = new Map<string, ToolUpdate>();
  #messageId: string | undefined;
  #lastHeard: number;

  constructor(host: Host) {
    this.#host = host;
    this.#lastHeard = host.elapsed();
  }

  get quietFor(): number {
    return this.#open.size > 0 ? 0 : this.#host.elapsed() - this.#lastHeard;
  }

  readonly say = (text: string): void => {
    this.emit({ type: "message", messageId: (this.#messageId ??= `message-${randomBytes(6).toString("hex")}`), text });
  };

  readonly emit = (given: Update): void => {
    const update = checked("emit", Emitted, given);
    if (this.#over.signal.aborted) return;
    this.#lastHeard = this.#host.elapsed();
    if (update.type === "tool") {
      const { type, toolCallId, title, status } = update;
      this.#messageId = undefined;
      if (status === "completed" || status === "failed") this.#open.delete(toolCallId);
      else this.#open.set(toolCallId, { type, toolCallId, title, kind: update.kind, status: "failed" });
    }
    this.#host.update(update);
  };

  readonly ask: TurnContext["ask"] = async (given) => {
    const { command, input = null, ...request } = checked("ask", Asked, given);
    if (this.#over.signal.aborted) return false;
    const shell = command ?? (request.kind === "execute" ? request.title : null);
    const answer = await this.#host.ask({ ...request, command: shell, input, content: [] }, this.#over.signal);
    this.#lastHeard = this.#host.elapsed();
    return answer === "allow";
  };

  readonly use: TurnContext["use"] = (usage) => {
    if (!this.#over.signal.aborted) this.#host.usage(checked("use", Used, usage), { turnGoesOn: true });
  };

  end(): void {
    for (const failure of this.#open.values()) this.#host.update(failure);
    this.#open.clear();
    this.#over.abort();
  }
}
