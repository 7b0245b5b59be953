import type { TextUpdate, Update } from "../../../machines/domain/events.ts";
import type { Secrets } from "./secrets.ts";

/** So few characters are most likely the end of a word, which should not come after the tool call that follows it. */
const HARMLESS = 3;

interface Tail {
  readonly of: TextUpdate;
  readonly text: string;
  /** How much of it has been passed on. */
  shown: number;
}

/** Passes on one agent's updates. It holds back an end of text that the next chunk could turn into a credential. */
export class StreamRedactor {
  readonly #secrets: Secrets;
  readonly #emit: (update: Update) => void;
  readonly #tails = new Map<TextUpdate["type"], Tail>();
  #inTurn = false;

  constructor(secrets: Secrets, emit: (update: Update) => void) {
    this.#secrets = secrets;
    this.#emit = emit;
  }

  begin(): void {
    this.#inTurn = true;
  }

  /** After a turn nothing is held back, since nothing may come to release it. */
  end(): void {
    this.#inTurn = false;
    this.#tails.forEach((tail) => this.#release(tail));
  }

  pass(update: Update): void {
    if (!this.#secrets.any) return this.#emit(update);
    if ((update.type === "message" || update.type === "thought") && update.text !== "") return this.#say(update);
    for (const tail of this.#tails.values()) if (tail.text.length <= HARMLESS) this.#release(tail);
    this.#emit(this.#secrets.hideIn(update));
  }

  #say(update: TextUpdate): void {
    const before = this.#tails.get(update.type);
    const whole = this.#secrets.hide((before?.text ?? "") + update.text);
    const open = this.#secrets.openEnd(whole);
    const intact = before !== undefined && whole.startsWith(before.text);
    if (intact && before.of.messageId !== update.messageId && open <= update.text.length) this.#release(before);
    const [from, to] = [intact ? before.shown : 0, whole.length - open];
    const tail = { of: update, text: whole.slice(to), shown: Math.max(0, from - to) };
    const text = whole.slice(from, to);
    this.#tails.set(update.type, tail);
    // A block's own copy of its text would bring back what is held or hidden.
    const content = update.content?.text === undefined ? update.content : { ...update.content, text };
    if (text !== "") this.#emit({ ...update, text, content });
    if (!this.#inTurn) this.#release(tail);
  }

  #release(tail: Tail): void {
    const { type, messageId } = tail.of;
    if (tail.shown < tail.text.length) this.#emit({ type, messageId, text: tail.text.slice(tail.shown) });
    tail.shown = tail.text.length;
  }
}
