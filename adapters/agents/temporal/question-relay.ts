import type { Values } from "../../../machines/domain/question.ts";
import type { AskedForm } from "../../wire/remote-records.ts";
import type { TransportHost } from "../transport.ts";

export interface RelayedReply {
  /** Null declines. */
  readonly values: Values | null;
  /** By this the worker knows whether a person has declined, or nobody was there. */
  readonly by: string;
}

/** Puts the questions of a worker's agents to our gate. */
export class QuestionRelay {
  readonly #host: TransportHost;
  readonly #deliver: (question: string, reply: RelayedReply) => void;
  readonly #asked = new Map<string, AbortController>();

  constructor(host: TransportHost, deliver: (question: string, reply: RelayedReply) => void) {
    [this.#host, this.#deliver] = [host, deliver];
  }

  /** Asks once, however often it is called. */
  ask({ id, text, fields, state }: AskedForm): void {
    if (state !== "pending" || this.#asked.has(id)) return;
    const withdrawal = new AbortController();
    this.#asked.set(id, withdrawal);
    void this.#host.question({ text, fields }, withdrawal.signal).then((given) => {
      if (given.state !== "withdrawn") this.#deliver(id, { values: given.answer, by: given.answeredBy ?? "pool" });
    });
  }

  resolve({ id }: AskedForm): void {
    this.#asked.get(id)?.abort();
  }
}
