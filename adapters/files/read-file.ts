import { closeSync, constants, fstatSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";

export const MIB = 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;

/** In the daemon these name its own descriptors, and not those of the caller who typed the path. */
const DESCRIPTOR_PATH = /^\/(dev\/(std|fd\/)|proc\/[^/]+\/fd\/)/;

export interface ReadOptions {
  /** 1 MiB unless given. */
  readonly maxBytes?: number;
  /** Also reads a pipe or a device, and waits for its end. Never set this in a process that hosts a core. */
  readonly allowStreams?: boolean;
}

function isNullDevice(file: string, stats: Stats): boolean {
  return stats.isCharacterDevice() && !DESCRIPTOR_PATH.test(file) && stats.rdev === statSync("/dev/null").rdev;
}

function tooLarge(file: string, maxBytes: number): AgentctlError {
  return new AgentctlError("limit.size", `${file} is larger than ${maxBytes / MIB} MiB, the limit for such a file.`);
}

function withFile<Result>(
  file: string,
  { maxBytes, allowStreams }: Required<ReadOptions>,
  use: (descriptor: number) => Result,
): Result {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, opening a FIFO waits for a writer.
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOCTTY | (allowStreams ? 0 : constants.O_NONBLOCK));
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw new Error("it is a folder, not a file");
    if (!allowStreams && !stats.isFile() && !isNullDevice(file, stats))
      throw new Error(`it is a ${stats.isFIFO() ? "pipe" : "device"}, and must be a regular file`);
    if (stats.size > maxBytes) throw tooLarge(file, maxBytes);
    return use(descriptor);
  } catch (cause) {
    if (cause instanceof AgentctlError) throw cause;
    const reason = (cause as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file" : messageOf(cause);
    throw new AgentctlError("config.invalid", `${file}: cannot be read (${reason}).`, { cause });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/**
 * The bytes of a regular file, of a link to one, or of /dev/null. Whatever is at the path, this neither hangs nor
 * fills the memory: it throws `limit.size` or `config.invalid`, with the file's name and the cause.
 */
export function readBoundedFile(
  file: string,
  { maxBytes = MAX_BYTES.config, allowStreams = false }: ReadOptions = {},
): Buffer {
  return withFile(file, { maxBytes, allowStreams }, (descriptor) => {
    const chunks: Buffer[] = [];
    // The stated size is no bound: a file can grow, and a stream states none.
    for (let total = 0; total <= maxBytes;) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, maxBytes + 1 - total));
      const length = readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    throw tooLarge(file, maxBytes);
  });
}

/** Throws as `readBoundedFile` would, for a file that other code is about to read. */
export function validateBoundedFile(file: string, maxBytes: number): void {
  withFile(file, { maxBytes, allowStreams: false }, () => {});
}
