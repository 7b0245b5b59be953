import type { Readable } from "node:stream";
import { MAX_BYTES } from "../../machines/vocabulary.ts";

const NEWLINE = 0x0a;

export class LineTooLong extends Error {}

/**
 * Returns a function to feed with bytes. It splits on `\n` alone, where readline would also split on U+2028,
 * and decodes whole lines only, so a character may straddle two reads. Throws LineTooLong past `maxBytes`.
 */
export function splitLines(onLine: (line: string) => void, maxBytes: number): (chunk: Buffer) => void {
  let held: Buffer[] = [];
  let heldBytes = 0;

  function hold(part: Buffer): void {
    heldBytes += part.length;
    if (heldBytes > maxBytes) throw new LineTooLong();
    held.push(part);
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (heldBytes === 0 && end - start <= maxBytes) {
        onLine(chunk.toString("utf8", start, end));
      } else {
        hold(chunk.subarray(start, end));
        const line = Buffer.concat(held).toString();
        [held, heldBytes] = [[], 0];
        onLine(line);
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
  maxBytes: number = MAX_BYTES.line,
): Promise<unknown> {
  return new Promise((resolve) => {
    const feed = splitLines((line) => line.trim() !== "" && onLine(line), maxBytes);
    const read = (chunk: Buffer): void => {
      try {
        feed(chunk);
      } catch (error) {
        input.off("data", read).off("end", finish);
        resolve(error);
      }
    };
    const finish = (): void => {
      read(Buffer.from("\n"));
      resolve(undefined);
    };
    input
      .on("data", read)
      .on("end", finish)
      .on("error", resolve)
      .on("close", () => resolve(undefined));
  });
}
