const SHOWN = 2048;
/** Longer than any credential, so one that has only partly arrived is still whole when the rest comes. */
const KEPT = 32_768;

/** The end of what a process wrote to stderr. Credentials are hidden before every cut, since half of one matches nothing. */
export class StderrTail {
  readonly #hide: (text: string) => string;
  #text = "";

  constructor(hide: (text: string) => string) {
    this.#hide = hide;
  }

  add(chunk: string): void {
    this.#text += chunk;
    if (this.#text.length > 2 * KEPT) this.#text = this.#hide(this.#text).slice(-KEPT);
  }

  get text(): string {
    return this.#hide(this.#text).slice(-SHOWN).trim();
  }
}
