import type { Readable, Writable } from "node:stream";
import { messageOf } from "../../machines/domain/failure.ts";
import { readLines } from "./lines.ts";
import { isRecord, parseMessage, RPC, RpcError } from "./message.ts";

export interface PeerOptions {
  readonly input: Readable;
  readonly output: Writable;
  readonly maxLineBytes?: number;
  /** Answers a longer line with an error, where it would otherwise close the connection. */
  readonly skipsLongLines?: boolean;
  /** The notification that withdraws a request, and whether a withdrawn request still gets its response. */
  readonly withdrawal: { readonly method: string; readonly answered: boolean };
  readonly onRequest?: (method: string, params: unknown, signal: AbortSignal) => unknown;
  readonly onNotification?: (method: string, params: unknown) => void;
  /** Takes lines that are no JSON-RPC. Without it they are answered with an error. */
  readonly onNoise?: (line: string) => void;
}

export class PeerClosed extends Error {}

/** One end of a JSON-RPC 2.0 connection. Handlers are called in wire order and never awaited. */
export class Peer {
  readonly #options: PeerOptions;
  readonly #sent = new Map<unknown, PromiseWithResolvers<unknown>>();
  readonly #serving = new Map<unknown, AbortController>();
  readonly #closing = Promise.withResolvers<unknown>();
  #open = true;
  #lastId = 0;

  /** Resolves, with the error if there was one, when nothing more will arrive. */
  readonly closed: Promise<unknown> = this.#closing.promise;

  constructor(options: PeerOptions) {
    this.#options = options;
    const error = { code: RPC.invalidRequest, message: "The line is too long", data: { reason: "limit.size" } };
    const onTooLong = options.skipsLongLines ? () => this.#write({ id: null, error }) : undefined;
    void readLines(options.input, (line) => this.#receive(line), { maxBytes: options.maxLineBytes, onTooLong }).then(
      (cause) => this.#close(cause),
    );
    // A failed write means that the other end has gone. Its last words may still be waiting in the input.
    options.output.on("error", () => {});
  }

  request(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    if (!this.#open) return Promise.reject(new PeerClosed());
    if (signal?.aborted) return Promise.reject(signal.reason);
    const id = ++this.#lastId;
    const reply = Promise.withResolvers<unknown>();
    this.#sent.set(id, reply);
    this.#write({ id, method, params });
    if (!signal) return reply.promise;

    const withdraw = (): void => {
      this.#sent.delete(id);
      this.notify(this.#options.withdrawal.method, { requestId: id });
      reply.reject(signal.reason);
    };
    signal.addEventListener("abort", withdraw);
    return reply.promise.finally(() => signal.removeEventListener("abort", withdraw));
  }

  notify(method: string, params: unknown): void {
    this.#write({ method, params });
  }

  #write(message: object): void {
    const { output } = this.#options;
    if (output.writable) output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(line: string): void {
    const { onNoise, onNotification, withdrawal } = this.#options;
    // A program that coloured its banner may leave the reset in front of its next message.
    // oxlint-disable-next-line no-control-regex
    const message = parseMessage(onNoise && line[0] !== "{" ? line.replace(/^(\x1b\[[\d;?]*[a-zA-Z])+/, "") : line);
    switch (message.kind) {
      case "request":
        return void this.#serve(message.id, message.method, message.params);
      case "notification":
        if (message.method !== withdrawal.method) return onNotification?.(message.method, message.params);
        return isRecord(message.params) ? this.#serving.get(message.params.requestId)?.abort() : undefined;
      case "response": {
        const reply = this.#sent.get(message.id);
        this.#sent.delete(message.id);
        return message.error ? reply?.reject(message.error) : reply?.resolve(message.result);
      }
      case "junk":
        return onNoise ? onNoise(line) : this.#write({ id: null, error: wireError(message.error) });
    }
  }

  async #serve(id: unknown, method: string, params: unknown): Promise<void> {
    const { onRequest, withdrawal } = this.#options;
    const controller = new AbortController();
    const wanted = (): boolean => withdrawal.answered || !controller.signal.aborted;
    // A withdrawal names a huge id as JSON.parse has rounded it.
    const key = isRecord(id) ? Number(id.rawJSON) : id;
    this.#serving.set(key, controller);
    try {
      if (!onRequest) throw unknownMethod(method);
      const result = await onRequest(method, params, controller.signal);
      if (wanted()) this.#write({ id, result: result ?? {} });
    } catch (error) {
      if (wanted()) this.#write({ id, error: wireError(error) });
    } finally {
      this.#serving.delete(key);
    }
  }

  #close(error?: unknown): void {
    this.#open = false;
    for (const reply of this.#sent.values()) reply.reject(new PeerClosed());
    this.#sent.clear();
    this.#closing.resolve(error);
  }

  /** Tells the handlers still at work that nobody waits for them. */
  abandon(): void {
    for (const controller of this.#serving.values()) controller.abort();
  }
}

export function unknownMethod(method: string): RpcError {
  return new RpcError(RPC.unknownMethod, `Method not found: ${method}`);
}

function wireError(error: unknown): object {
  if (error instanceof RpcError) return { code: error.code, message: error.message, data: error.data };
  return { code: RPC.internal, message: messageOf(error) };
}
