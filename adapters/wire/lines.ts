import type { Readable } from "node:stream";
import { MAX_BYTES } from "../../machines/domain/limits.ts";

const NEWLINE = 0x0a;

export class LineTooLong extends Error {}

const refuse = (): void => {
  throw new LineTooLong();
};

export interface LineOptions {
  readonly maxBytes?: number;
  /** Without it, a line that is too long ends the reading. */
  readonly onTooLong?: () => void;
  readonly keepBlank?: boolean;
}

/**
 * Returns a function to feed with bytes. It splits on `\n` alone, where readline would also split on U+2028,
 * and decodes whole lines only, so a character may straddle two reads. A line past `maxBytes` is skipped,
 * unless `onTooLong` throws.
 */
export function splitLines(
  onLine: (line: string) => void,
  maxBytes: number,
  onTooLong = refuse,
): (chunk: Buffer) => void {
  let held: Buffer[] = [];
  let heldBytes = 0;

  function hold(part: Buffer): void {
    if (heldBytes > maxBytes) return;
    heldBytes += part.length;
    if (heldBytes <= maxBytes) return void held.push(part);
    held = [];
    onTooLong();
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (heldBytes === 0 && end - start <= maxBytes) {
        onLine(chunk.toString("utf8", start, end));
      } else {
        hold(chunk.subarray(start, end));
        const line = heldBytes <= maxBytes ? Buffer.concat(held).toString() : undefined;
        [held, heldBytes] = [[], 0];
        if (line !== undefined) onLine(line);
      }
      start = end + 1;
    }
    if (start < chunk.length) hold(chunk.subarray(start));
  };
}

/** Calls `onLine` with each line that is not blank. Resolves, with the error if there was one, when no more will come. */
export function readLines(
  input: Readable,
  onLine: (line: string) => void,
  { maxBytes = MAX_BYTES.line, onTooLong, keepBlank = false }: LineOptions = {},
): Promise<unknown> {
  return new Promise((resolve) => {
    const feed = splitLines((line) => (keepBlank || line.trim() !== "") && onLine(line), maxBytes, onTooLong);
    let last: number | undefined = NEWLINE;
    const read = (chunk: Buffer): void => {
      last = chunk.at(-1);
      try {
        feed(chunk);
      } catch (error) {
        input.off("data", read).off("end", finish);
        resolve(error);
      }
    };
    const finish = (): void => {
      if (last !== NEWLINE) read(Buffer.from("\n"));
      resolve(undefined);
    };
    input
      .on("data", read)
      .on("end", finish)
      .on("error", resolve)
      .on("close", () => resolve(undefined));
  });
}
