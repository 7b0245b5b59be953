/** Text as editors save it: UTF-8 with or without a BOM, or UTF-16. Undefined if the bytes are none of those. */
export function decodeText(bytes: Uint8Array): string | undefined {
  const [first, second] = bytes;
  // No decoder of Node's reads the mark, and UTF-16 without one would pass for UTF-8 that is full of NULs.
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  try {
    return new TextDecoder(littleEndian ? "utf-16le" : bigEndian ? "utf-16be" : "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
