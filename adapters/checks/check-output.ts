import { closeSync, mkdirSync, openSync, rmSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { CheckRun } from "../../machines/domain/verdict.ts";
import { countsIn } from "./test-counts.ts";

/** In characters. */
const MOST = { excerpt: 16 * 1024, failures: 11 * 1024, line: 1000, unfinished: 1024 * 1024, file: 128 * 1024 * 1024 };
const CONTEXT = { before: 5, after: 40 };
const GAP = "[…]";

/** A runner's word that a test has failed, and failing that, any word of an error. */
const SIGNS = [
  /^\s*(not ok\b|[✖✗✘×●] |(--- )?FAIL(ED|URE)?\b|\d+\) \S|E {3}|_{3,} .+ _{3,}$|---- .+ ----$|\[ERROR\]|ERROR[: ])|\bFAILED$/,
  /^(?!\s*(ok\b|[✔✓#]|PASS)).*?(\w*(Error|Exception)\b|\berror\b|\bpanic(ked)?\b|Traceback|\b[Ff]ail(ed|ure)?\b|\bFAIL)/,
];
/** Most chunks have nothing of note, which one search shows. */
const OF_NOTE =
  /fail|error|exception|panic|traceback|pass|not ok|ok \d|[✔✖✗✘×●]|\d\) |E {3}|___|----|Ran |examples?, |runs, |ok +\t/i;

/** The lines around the first signs of one kind. */
class Findings {
  readonly #sign: RegExp;
  #lastKept = -1;
  #until = -1;
  text = "";

  constructor(sign: RegExp) {
    this.#sign = sign;
  }

  wants(number: number): boolean {
    return number <= this.#until && this.text.length < MOST.failures;
  }

  see(line: string, number: number, earlier: readonly string[]): void {
    if (this.text.length >= MOST.failures) return;
    if (this.#sign.test(line)) this.#until = number + CONTEXT.after;
    if (number > this.#until) return;
    const skipped = number - this.#lastKept - 1;
    const lead = [...(skipped > earlier.length ? [GAP] : []), ...(skipped > 0 ? earlier.slice(-skipped) : [])];
    this.text = (this.text + [...lead, line, ""].join("\n")).slice(0, MOST.failures);
    this.#lastKept = number;
  }
}

/** Writes a check's output to a file, without colours and credentials, and picks the part that shows a failure. */
export class CheckOutput implements Disposable {
  readonly #file: string;
  readonly #descriptor: number;
  readonly #hide: (text: string) => string;
  readonly #findings = SIGNS.map((sign) => new Findings(sign));
  #earlier: string[] = [];
  #unfinished = "";
  #tail = "";
  #length = 0;
  #lines = 0;
  #tests: CheckRun["tests"];

  constructor(file: string, hide: (text: string) => string) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    rmSync(file, { force: true, recursive: true });
    [this.#file, this.#descriptor, this.#hide] = [file, openSync(file, "wx", 0o600), hide];
  }

  /** Only whole lines are passed on, since half of a credential or of an escape matches nothing. */
  add(chunk: string): void {
    const text = this.#unfinished + chunk;
    const end = text.length > MOST.unfinished ? text.length : text.lastIndexOf("\n") + 1;
    this.#unfinished = text.slice(end);
    if (end > 0) this.#take(text.slice(0, end));
  }

  finish(): Pick<CheckRun, "output" | "outputFile" | "tests"> {
    this.#take(this.#unfinished);
    const failures = this.#length > MOST.excerpt ? this.#findings.find(({ text }) => text)?.text : undefined;
    const start = failures === undefined ? "" : `${failures}${GAP}\n`;
    const output = (start + this.#tail.slice(start.length - MOST.excerpt)).trim();
    return { output, outputFile: this.#length > MOST.excerpt ? this.#file : undefined, tests: this.#tests };
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }

  #take(raw: string): void {
    const text = this.#hide(stripVTControlCharacters(raw));
    if (this.#length < MOST.file) this.#write(text);
    this.#length += text.length;
    this.#tail = (this.#tail + text).slice(-MOST.excerpt);
    const isOfNote = OF_NOTE.test(text) || this.#findings.some((findings) => findings.wants(this.#lines));
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    const skipped = isOfNote ? 0 : Math.max(0, lines.length - CONTEXT.before);
    this.#lines += skipped;
    for (const line of lines.slice(skipped)) this.#see(line.slice(0, MOST.line));
  }

  #see(line: string): void {
    for (const findings of this.#findings) findings.see(line, this.#lines, this.#earlier);
    this.#lines++;
    if (this.#earlier.push(line) > CONTEXT.before) this.#earlier.shift();
    const [counts, { passed, failed }] = [countsIn(line), this.#tests ?? { passed: 0, failed: 0 }];
    if (counts) this.#tests = { passed: passed + counts.passed, failed: failed + counts.failed };
  }

  #write(text: string): void {
    try {
      writeSync(this.#descriptor, text);
    } catch {
      // A full disk costs the file its end, and the check nothing.
    }
  }
}
