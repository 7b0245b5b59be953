import { closeSync, constants, fstatSync, globSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import { MIB } from "../../files/read-file.ts";

/** The first file under `folder` that matches. The id is the agent's word, so it must not act as a pattern. */
export function findLog(folder: string, sessionId: string, pattern: string): string | undefined {
  const [found] = /^[\w-]+$/.test(sessionId) ? globSync(pattern, { cwd: folder }) : [];
  return found && join(folder, found);
}

/** The last record of this shape near the end of an agent's log of JSON lines. None if the file cannot be read. */
export function lastRecord<Shape>(file: string, shape: z.ZodType<Shape>): Shape | undefined {
  for (const line of endOf(file).split("\n").toReversed()) {
    const record = shape.safeParse(jsonIn(line));
    if (record.success) return record.data;
  }
  return undefined;
}

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function endOf(file: string): string {
  let descriptor: number | undefined;
  try {
    // The agent writes this folder, and a pipe in the place of the file would block the supervisor.
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.alloc(Math.min(size, MIB / 4));
    return bytes.toString("utf8", 0, readSync(descriptor, bytes, { position: size - bytes.length }));
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
