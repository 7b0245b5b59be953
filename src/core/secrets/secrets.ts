import { storable } from "../../../adapters/journal/store.ts";
import { keysIn, MIN_KEY_LENGTH } from "../../text/secrets.ts";

export const HIDDEN = "[credential]";

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The credentials and keys that this supervisor has come upon, and so can keep out of all that it writes. */
export class Secrets {
  /** Longest first, since one may hold another. */
  #known: readonly string[] = [];
  #byFirstCharacter = new Map<string, readonly string[]>();
  /** Nearly all text has none of them, which one search for their beginnings shows. */
  #beginnings: RegExp | undefined;

  get any(): boolean {
    return this.#known.length > 0;
  }

  add(secret: string): void {
    if (this.#known.includes(secret)) return;
    const spellings = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
    this.#known = [...new Set([...this.#known, ...spellings])].sort((a, b) => b.length - a.length);
    this.#byFirstCharacter = Map.groupBy(this.#known, (known) => known.charAt(0));
    this.#beginnings = new RegExp(this.#known.map((known) => escaped(known.slice(0, MIN_KEY_LENGTH))).join("|"));
  }

  /** Adds whatever keys this variable, header or file holds. */
  addKeysIn(name: string, value: string): void {
    for (const key of keysIn(name, value)) this.add(key);
  }

  readonly hide = (text: string): string =>
    this.#beginnings?.test(text) ? this.#known.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text) : text;

  hideIn<Value>(value: Value): Value {
    return this.any ? (storable(value, this.hide) as Value) : value;
  }

  /** How much of the text's end could be the beginning of one. */
  openEnd(text: string): number {
    for (let at = Math.max(0, text.length - (this.#known[0]?.length ?? 0)); at < text.length; at++) {
      // The last character rules out most, and costs no copy of the text.
      for (const secret of this.#byFirstCharacter.get(text.charAt(at)) ?? [])
        if (secret[text.length - 1 - at] === text.at(-1) && secret.startsWith(text.slice(at))) return text.length - at;
    }
    return 0;
  }
}
