import { once } from "node:events";
import { harmless, safeJson } from "../text/safe.ts";
import type { Result } from "./command.ts";
import { Screen } from "./terminal/screen.ts";

export const FORMATS = ["text", "json", "jsonl"] as const;
export type Format = (typeof FORMATS)[number];

/** Stdout carries the command's result, in one of three formats. All else goes to stderr. */
export class Output {
  readonly format: Format;
  readonly #command: string;
  #sequence = 0;
  #screen: Screen | undefined;

  constructor(format: Format, command: string) {
    this.format = format;
    this.#command = command;
  }

  get screen(): Screen {
    return (this.#screen ??= new Screen(process.stderr));
  }

  /** A remark for a person, which a script's formats do without. */
  remark(text: string): void {
    if (this.format === "text") this.screen.line(text, "dim");
  }

  warn(text: string): void {
    this.screen.line(`agentctl: ${text}`, "yellow");
  }

  event(event: object): void {
    if (this.format === "jsonl")
      this.#line({ command: this.#command, sequence: ++this.#sequence, type: "event", event });
  }

  /** Await this between events, and a slow reader costs no memory. */
  async drained(): Promise<void> {
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }

  finish({ data, text, verbatim, error }: Result): void {
    this.#screen?.flush();
    const body = { ok: !error, command: this.#command, data, error };
    if (this.format === "json") return this.#line(body);
    if (this.format === "jsonl")
      return this.#line({ ...body, sequence: ++this.#sequence, type: error ? "error" : "result" });
    if (verbatim) process.stdout.write(verbatim);
    if (text) process.stdout.write(harmless(text.endsWith("\n") ? text : `${text}\n`));
    if (error) this.screen.line(`agentctl: ${error.message}`, "red");
  }

  #line(value: object): void {
    process.stdout.write(`${safeJson(value)}\n`);
  }
}
