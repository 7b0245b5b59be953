/** Longer than any credential, so one that has only partly arrived is still whole when the rest comes. */
const MARGIN = 32_768;

/** The end of what a process wrote. Credentials are hidden before every cut, since half of one matches nothing. */
export class OutputTail {
  readonly #hide: (text: string) => string;
  readonly #length: number;
  #text = "";

  constructor(hide: (text: string) => string, length = 2048) {
    this.#hide = hide;
    this.#length = length;
  }

  add(chunk: string): void {
    this.#text += chunk;
    const kept = this.#length + MARGIN;
    if (this.#text.length > 2 * kept) this.#text = this.#hide(this.#text).slice(-kept);
  }

  get text(): string {
    return this.#hide(this.#text).slice(-this.#length).trim();
  }
}
