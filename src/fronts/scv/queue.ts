import { type Emit, LIMITS, type MessageOf, Refused } from "./messages.ts";
import { validatePrompt, type ClientPrompt } from "./prompt.ts";

/** Prompts that the client may still edit, move or take back, and that are therefore no jobs yet. */
export class PromptQueue {
  readonly #emit: Emit;
  readonly #entries: ClientPrompt[] = [];
  #paused = false;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  add(entry: ClientPrompt): void {
    if (this.#entries.length >= LIMITS.queue) throw new Refused("queue_limit", `${LIMITS.queue} prompts already wait.`);
    this.#validateRoom(entry.prompt, "");
    this.#emit("queue.enqueued", { request_id: entry.submitter, entry, position: this.#entries.push(entry) - 1 });
  }

  next(): ClientPrompt | undefined {
    return this.#paused ? undefined : this.#entries.shift();
  }

  pause({ request_id, paused }: MessageOf<"session.pause">): void {
    this.#paused = paused;
    this.#emit("session.paused", { request_id, paused });
  }

  /** Empties the queue, and says so. */
  reset(): void {
    this.#entries.length = 0;
    this.#emit("queue.snapshot", { request_id: null, entries: [], paused: this.#paused });
  }

  edit(message: MessageOf<"queue.update" | "queue.move" | "queue.remove">): void {
    const { request_id, queue_id, revision } = message;
    const entry = this.#find(queue_id);
    if (entry.revision !== revision)
      throw new Refused("queue_conflict", `That entry is at revision ${entry.revision}.`);
    const entries = this.#entries;
    if (message.type === "queue.update") {
      validatePrompt(message.prompt, entry.attachments);
      this.#validateRoom(message.prompt, entry.prompt);
      Object.assign(entry, { prompt: message.prompt, revision: revision + 1 });
      return this.#emit("queue.updated", { request_id, entry });
    }
    if (message.type === "queue.remove") {
      entries.splice(entries.indexOf(entry), 1);
      return this.#emit("queue.removed", { request_id, queue_id, revision });
    }
    const before = message.before_queue_id == null ? undefined : this.#find(message.before_queue_id);
    if (before !== entry) {
      entries.splice(entries.indexOf(entry), 1);
      entries.splice(before ? entries.indexOf(before) : entries.length, 0, entry);
      entry.revision++;
    }
    this.#emit("queue.moved", { request_id, queue_id, position: entries.indexOf(entry), revision: entry.revision });
  }

  #find(id: string): ClientPrompt {
    const entry = this.#entries.find(({ queue_id }) => queue_id === id);
    if (entry) return entry;
    throw new Refused("queue_not_found", "No such prompt waits. It may have started.");
  }

  #validateRoom(added: string, removed: string): void {
    const bytes = this.#entries.reduce((sum, { prompt }) => sum + Buffer.byteLength(prompt), 0);
    if (bytes + Buffer.byteLength(added) - Buffer.byteLength(removed) > LIMITS.queueBytes)
      throw new Refused("queue_limit", "The prompts that wait would pass 4 MiB.");
  }
}
