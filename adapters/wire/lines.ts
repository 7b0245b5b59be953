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
