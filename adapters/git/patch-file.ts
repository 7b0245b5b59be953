import { isUtf8 } from "node:buffer";
import { type FileHandle, open } from "node:fs/promises";

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const HEADING = "diff --git ";

/** The part of a patch that is about one file. */
export interface Section {
  readonly start: number;
  end: number;
  isUtf8: boolean;
}

/** After the last line, or in a longer line before the last character, which may be incomplete. */
function endOfChunk(bytes: Buffer): number {
  const afterLine = bytes.lastIndexOf(NEWLINE) + 1;
  if (afterLine > 0) return afterLine;
  let end = bytes.length - 1;
  while (end > bytes.length - 4 && bytes[end]! >> 6 === 0b10) end--;
  return end;
}

/** A patch of any size, which is read a little at a time. It stays readable when its file has been removed. */
export class PatchFile {
  readonly #handle: FileHandle;

  private constructor(handle: FileHandle) {
    this.#handle = handle;
  }

  static async open(path: string): Promise<PatchFile> {
    return new PatchFile(await open(path));
  }

  async *chunks(start: number, end: number): AsyncGenerator<Buffer> {
    for (let position = start; position < end;) {
      const length = Math.min(CHUNK_BYTES, end - position);
      const { buffer, bytesRead } = await this.#handle.read(Buffer.allocUnsafe(length), 0, length, position);
      if (bytesRead === 0) return;
      const chunk = buffer.subarray(0, bytesRead === CHUNK_BYTES ? endOfChunk(buffer) : bytesRead);
      position += chunk.length;
      yield chunk;
    }
  }

  async sections(): Promise<Section[]> {
    const sections: Section[] = [];
    let [position, atLineStart] = [0, true];
    for await (const chunk of this.chunks(0, Infinity)) {
      for (let from = 0; from < chunk.length;) {
        const piece = chunk.subarray(from, chunk.indexOf(`\n${HEADING}`, from) + 1 || chunk.length);
        if (atLineStart && piece.toString("latin1", 0, HEADING.length) === HEADING)
          sections.push({ start: position, end: position, isUtf8: true });
        const section = sections.at(-1)!;
        section.end = position += piece.length;
        section.isUtf8 &&= isUtf8(piece);
        atLineStart = piece.at(-1) === NEWLINE;
        from += piece.length;
      }
    }
    return sections;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#handle.close();
  }
}
