import { closeSync, constants, fstatSync, globSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { MIB } from "../../files/read-file.ts";
import type { Signal } from "../signals.ts";
import { tokensOf } from "../turn-usage.ts";

/** A resumed session's file can be long, and what is new is at its end. */
const MAX_READ = 8 * MIB;
const count = z.int().min(0).optional();

const Line = z.discriminatedUnion("type", [
  z.object({ type: z.literal("turn_context"), payload: z.object({ model: z.string() }) }),
  z.object({
    type: z.literal("token_usage_record"),
    timestamp: z.string(),
    payload: z.object({
      thread_id: z.string(),
      usage: z.object({
        input_tokens: count,
        cached_input_tokens: count,
        cache_write_input_tokens: count,
        output_tokens: count,
      }),
    }),
  }),
]);

/**
 * Codex's own record of one thread. Within a turn its adapter gives only each request's total, and most of that is
 * cached and costs a tenth. The record has the tokens by kind.
 */
export class Rollout {
  readonly #sessions: string;
  readonly #thread: string;
  readonly #since: number;
  #file: string | undefined;
  #offset = 0;
  #model: string | undefined;

  hasRecords = false;

  /** Requests from before `since` belong to an earlier process. */
  constructor(codexHome: string, thread: string, since: number) {
    this.#sessions = join(codexHome, "sessions");
    this.#thread = thread;
    this.#since = since;
  }

  /** The requests that have been recorded since the last call. None if the file cannot be found or understood. */
  newRequests(): Signal[] {
    return this.#newLines().flatMap((text): Signal[] => {
      const line = /"type":"(turn_context|token_usage_record)"/.test(text) ? parse(text) : undefined;
      if (line?.type === "turn_context") this.#model = line.payload.model;
      if (line?.type !== "token_usage_record" || line.payload.thread_id !== this.#thread) return [];
      if (Date.parse(line.timestamp) < this.#since) return [];
      this.hasRecords = true;
      const { usage } = line.payload;
      const counts = {
        inputTokens: usage.input_tokens,
        outputTokens: usage.output_tokens,
        cachedReadTokens: usage.cached_input_tokens,
        cachedWriteTokens: usage.cache_write_input_tokens,
      };
      return [{ type: "request", model: this.#model, tokens: tokensOf(counts, "includes cached") }];
    });
  }

  #newLines(): string[] {
    if (!/^[\w-]+$/.test(this.#thread)) return [];
    let descriptor: number | undefined;
    try {
      this.#file ??= globSync(`*/*/*/rollout-*-${this.#thread}.jsonl`, { cwd: this.#sessions })[0];
      if (this.#file === undefined) return [];
      // Codex writes this folder, and a pipe in the place of the file would block the supervisor.
      descriptor = openSync(join(this.#sessions, this.#file), constants.O_RDONLY | constants.O_NONBLOCK);
      const { size } = fstatSync(descriptor);
      const from = Math.max(this.#offset, size - MAX_READ);
      const bytes = Buffer.alloc(Math.max(0, size - from));
      readSync(descriptor, bytes, { position: from });
      // The last line may be half written.
      const whole = bytes.lastIndexOf("\n") + 1;
      this.#offset = from + whole;
      return bytes.toString("utf8", 0, whole).split("\n");
    } catch {
      return [];
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

function parse(text: string): z.infer<typeof Line> | undefined {
  try {
    return Line.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
