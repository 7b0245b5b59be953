import { isUtf8 } from "node:buffer";
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { MIB, readBoundedFile } from "../../../files/read-file.ts";
import { RPC, RpcError } from "../../../wire/message.ts";
import type { FileRead, FileWrite } from "./contract.ts";

/** As JSON it still fits in one message. */
const MAX_FILE_BYTES = 8 * MIB;

/** Line ends and a byte order mark stay, since the agent may write back what it has read. */
export function readTextFile({ path, line, limit }: FileRead): string {
  // Agents know a file that is yet to be made by these words, or by this code.
  if (!existsSync(path)) throw new RpcError(RPC.notFound, `Resource not found: ${path}`, { uri: path });
  const bytes = readBoundedFile(path, { maxBytes: MAX_FILE_BYTES });
  if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8 text. Read it with a command.`);
  const first = Math.max(0, (line ?? 1) - 1);
  return bytes
    .toString()
    .split(/(?<=\n)/)
    .slice(first, limit == null ? undefined : first + limit)
    .join("");
}

/** In place, so that the file keeps its mode and its links. */
export function writeTextFile({ path, content }: FileWrite): void {
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) throw new Error(`${path} is not a regular file.`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
