// An agent can have written a project's files, so none is read through a link, and a broken one counts as absent.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { decodeText } from "../files/decode-text.ts";
import { MIB, readBoundedFile } from "../files/read-file.ts";

const LARGEST_LOCKFILE = 64 * MIB;

export function kindOf(...parts: string[]): "file" | "folder" | "link" | undefined {
  try {
    const stats = lstatSync(join(...parts), { throwIfNoEntry: false });
    return stats && (stats.isSymbolicLink() ? "link" : stats.isDirectory() ? "folder" : "file");
  } catch {
    return undefined;
  }
}

export function bytesIn(folder: string, name: string): Buffer | undefined {
  try {
    if (kindOf(folder, name) !== "file") return undefined;
    return readBoundedFile(join(folder, name), { maxBytes: LARGEST_LOCKFILE });
  } catch {
    return undefined;
  }
}

export function textIn(folder: string, name: string): string | undefined {
  const bytes = bytesIn(folder, name);
  return bytes && decodeText(bytes)?.replaceAll("\r\n", "\n");
}

export function jsonIn<Shape extends object>(folder: string, name: string): Partial<Shape> | undefined {
  try {
    return (JSON.parse(textIn(folder, name) ?? "null") as Partial<Shape> | null) ?? undefined;
  } catch {
    return undefined;
  }
}

export const isVenv = (folder: string): boolean => kindOf(folder, "pyvenv.cfg") === "file";
