import type { Event } from "../../machines/domain/events.ts";
import type { Orchestrator } from "../api/orchestrator.ts";

export interface EventReaderOptions {
  readonly orchestrator: Orchestrator;
  readonly conversation: string;
  readonly after: number;
  readonly signal: AbortSignal;
  /** A promise holds back every later event. */
  readonly show: (event: Event) => Promise<void> | void;
  /** Resolves when the client can take more. Meanwhile the events wait in the journal. */
  readonly room: () => Promise<void>;
}

/** Shows each event of a conversation once and in order, however many reads are under way. */
export class EventReader {
  readonly #options: EventReaderOptions;
  #cursor: number;
  #showing: Promise<void> | undefined;

  constructor(options: EventReaderOptions) {
    this.#options = options;
    this.#cursor = options.after;
  }

  /** Resolves when the conversation is over. */
  follow(): Promise<void> {
    return this.#read(true, Infinity);
  }

  /** Resolves when all that is stored by now has been shown, or all up to this event. */
  catchUp(upTo = Infinity): Promise<void> {
    return this.#read(false, upTo);
  }

  async #read(follow: boolean, upTo: number): Promise<void> {
    if (this.#cursor >= upTo) return this.#showing;
    const { orchestrator, conversation, signal, show, room } = this.#options;
    for await (const event of orchestrator.events(conversation, { after: this.#cursor, follow, signal })) {
      while (this.#showing) await this.#showing;
      signal.throwIfAborted();
      if (event.seq > upTo) return;
      if (event.seq <= this.#cursor) continue;
      this.#cursor = event.seq;
      const showing = show(event);
      if (showing) await (this.#showing = showing.finally(() => (this.#showing = undefined)));
      await room();
    }
    await this.#showing;
  }
}
