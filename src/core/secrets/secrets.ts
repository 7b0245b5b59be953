import { storable } from "../../../adapters/journal/store.ts";

export const HIDDEN = "[credential]";

/** The credentials that this supervisor has read, and so can keep out of all that it writes. */
export class Secrets {
  /** Longest first, since one may hold another. */
  #known: readonly string[] = [];

  get any(): boolean {
    return this.#known.length > 0;
  }

  add(secret: string): void {
    const spellings = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
    this.#known = [...new Set([...this.#known, ...spellings])].sort((a, b) => b.length - a.length);
  }

  readonly hide = (text: string): string => this.#known.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);

  hideIn<Value>(value: Value): Value {
    return this.any ? (storable(value, this.hide) as Value) : value;
  }

  /** How much of the text's end could be the beginning of one. */
  openEnd(text: string): number {
    const begins = (end: string): boolean => this.#known.some((secret) => secret.startsWith(end));
    let length = Math.min(text.length, this.#known[0]?.length ?? 0);
    while (length > 0 && !begins(text.slice(-length))) length--;
    return length;
  }
}
