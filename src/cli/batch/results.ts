import { appendFileSync, readFileSync, statSync } from "node:fs";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { type Failure, messageOf } from "../../../machines/domain/failure.ts";
import type { JobStatus } from "../../../machines/domain/outcome.ts";
import type { Usage } from "../../../machines/domain/usage.ts";
import type { CheckResult, ReviewResult } from "../../../machines/domain/verdict.ts";
import type { ChangeSize } from "../../../machines/domain/work.ts";
import type { Job, Patch } from "../../api/records.ts";
import { safeJson } from "../../text/safe.ts";
import { usageError } from "../command.ts";
import type { Line } from "./lines.ts";

export interface LineResult extends Partial<Patch> {
  /** Null once the line has left the batch's file. */
  readonly line: number | null;
  readonly id?: string | number;
  readonly status: JobStatus;
  /** False only if the prompt has certainly not reached an agent. */
  readonly began: boolean;
  readonly job: string | null;
  readonly conversation: string | null;
  readonly worker?: string;
  readonly worktree?: NonNullable<Job["worktree"]>;
  readonly reply: string;
  readonly output?: unknown;
  readonly check?: CheckResult;
  readonly review?: ReviewResult;
  readonly changes?: ChangeSize;
  readonly usage?: Usage;
  readonly denied?: number;
  readonly error?: Failure;
  readonly key: string;
  readonly attempt: number;
}

const OPENING = '{"line":';

function parse(text: string): LineResult | undefined {
  try {
    const value: unknown = JSON.parse(text);
    const fits = isRecord(value) && typeof value.key === "string" && Number.isInteger(value.attempt);
    return fits ? (value as unknown as LineResult) : undefined;
  } catch {
    return undefined;
  }
}

/** A result is added as soon as it is known, so that a batch that is killed loses none. */
export class ResultFile {
  readonly path: string;
  readonly #byKey = new Map<string, LineResult>();

  constructor(path: string) {
    this.path = path;
    const stats = this.#use(() => statSync(path, { throwIfNoEntry: false }));
    // It is read back and replaced, which must not happen to a device or a pipe.
    if (stats && !stats.isFile()) throw usageError(`${path} is not a plain file. Name one with --results.`);
    const texts = this.#use(() => (stats ? readFileSync(path, "utf8") : "")).split("\n");
    for (const [index, text] of texts.entries()) {
      const result = parse(text);
      const cutShort = index === texts.length - 1 && OPENING.startsWith(text.slice(0, OPENING.length));
      if (result) this.#byKey.set(result.key, result);
      else if (!cutShort && text.trim() !== "")
        throw usageError(
          `Line ${index + 1} of ${path} is not a batch's result, so nothing was changed. Mend it, or name another file with --results.`,
        );
    }
  }

  of({ key, number }: Line): LineResult | undefined {
    const result = this.#byKey.get(key);
    return result && { ...result, line: number };
  }

  add(result: LineResult): void {
    this.#byKey.set(result.key, result);
    this.#use(() => appendFileSync(this.path, `${safeJson(result)}\n`, { mode: 0o600 }));
  }

  /** Leaves one result for each line, in their order, and after them those of lines that have gone. */
  tidy(lines: readonly Line[]): void {
    const keys = new Set(lines.map(({ key }) => key));
    const strays = this.#byKey.values().flatMap((result) => (keys.has(result.key) ? [] : [{ ...result, line: null }]));
    const results = [...lines.flatMap((line) => this.of(line) ?? []), ...strays];
    this.#use(() => replaceFile(this.path, results.map((result) => `${safeJson(result)}\n`).join("")));
  }

  #use<Value>(work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw usageError(
        `${this.path} cannot hold the results (${messageOf(error).split(",")[0]}). Name another file with --results.`,
      );
    }
  }
}
