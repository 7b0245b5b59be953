import { fit, harmless, widthOf } from "../../text/safe.ts";
import { type Colour, type Paint, painterFor } from "./colour.ts";

/** How long one speaker may keep an unfinished line while another has words waiting. */
const TURN_TIME = 250;

export interface Speaker {
  /** Begins each of its lines, so that nothing it says can pass for agentctl's own. */
  readonly gutter: string;
  readonly gutterColour?: Colour;
  readonly colour?: Colour;
}

/** Lets several agents stream to one terminal, under a question that stays at the bottom. */
export class Screen {
  readonly #stream: NodeJS.WriteStream;
  readonly #paint: Paint;
  readonly #waiting = new Map<Speaker, string>();
  #open: { readonly speaker: Speaker; column: number; inWord: boolean } | undefined;
  #last: Speaker | undefined;
  #question = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.#paint = painterFor(stream);
  }

  get isTerminal(): boolean {
    return this.#stream.isTTY;
  }

  get width(): number {
    return this.#stream.isTTY ? (this.#stream.columns || 80) - 1 : Infinity;
  }

  /** Streams an agent's words. */
  say(speaker: Speaker, text: string): void {
    const words = (this.#waiting.get(speaker) ?? "") + text;
    if (this.#question === "" && (this.#open?.speaker ?? speaker) === speaker) {
      this.#waiting.delete(speaker);
      return this.#put(this.#compose(speaker, words));
    }
    this.#waiting.set(speaker, words);
    this.#timer ??= setTimeout(() => this.#release(), TURN_TIME);
  }

  /** Whole lines under a gutter. */
  tell(speaker: Speaker, text: string): void {
    this.flush();
    this.#put(this.#compose(speaker, text) + this.#endLine());
  }

  /** agentctl's own words. They may quote an agent, so only their first line starts at the margin. */
  line(text: string, colour?: Colour): void {
    this.flush();
    const lines = this.#compose({ gutter: "", colour }, text) + this.#endLine();
    this.#put(lines.replace(/\n(?=[^])/g, "\n  "));
  }

  /** Keeps this on the last line until it is replaced. It must fit on one. */
  question(text: string): void {
    if (text !== "") this.flush();
    this.#stream.write(this.#eraseQuestion() + this.#paint(text, "bold"));
    this.#question = text;
  }

  flush(): void {
    this.#release();
    this.#put(this.#endLine());
  }

  #release(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [speaker, words] of this.#waiting) this.#put(this.#compose(speaker, words));
    this.#waiting.clear();
  }

  #put(text: string): void {
    if (text === "") return;
    if (this.#question === "") this.#stream.write(text);
    else this.#stream.write(this.#eraseQuestion() + text + this.#endLine() + this.#paint(this.#question, "bold"));
  }

  #eraseQuestion(): string {
    return this.#question === "" ? "" : `\r${" ".repeat(Math.min(this.width, widthOf(this.#question)))}\r`;
  }

  #endLine(): string {
    const open = this.#open;
    this.#open = undefined;
    return open ? "\n" : "";
  }

  /** Wraps by itself, because the terminal's own wrapping would put an agent's text at the margin. */
  #compose(speaker: Speaker, text: string): string {
    const room = Math.max(8, this.width - (widthOf(speaker.gutter) || 2));
    let result = this.#open?.speaker === speaker ? "" : this.#endLine();
    let run = "";
    const openLine = (): void => {
      result += this.#paint(speaker.gutter, speaker.gutterColour);
      this.#open = { speaker, column: 0, inWord: false };
      this.#last = speaker;
    };
    const breakLine = (): void => {
      result += this.#paint(run, speaker.colour) + this.#endLine();
      run = "";
    };

    for (let [piece] of harmless(text)
      .replaceAll("\t", "    ")
      .matchAll(room === Infinity ? /\n|[^\n]+/g : /\n| +|[^\n ]+/g)) {
      // Where an agent's words begin, the break before a new paragraph has nothing to part.
      if (piece === "\n" && !this.#open && this.#last !== speaker) continue;
      if (!this.#open) openLine();
      if (piece === "\n") breakLine();
      while (piece !== "\n" && piece !== "") {
        if (!this.#open) openLine();
        const line = this.#open!;
        const part = room === Infinity ? piece : fit(piece, room - line.column);
        const wholeWord = !line.inWord && line.column > 0 && piece[0] !== " ";
        if (part === piece || !wholeWord) {
          run += part;
          line.column += room === Infinity ? 0 : widthOf(part);
          line.inWord = piece[0] !== " ";
          piece = piece.slice(part.length);
        }
        if (piece !== "") breakLine();
        if (piece[0] === " ") piece = "";
      }
    }
    return result + this.#paint(run, speaker.colour);
  }
}
