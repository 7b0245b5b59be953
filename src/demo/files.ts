import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

const SKIPPED = [".git", "node_modules"];
/** The demo may be run in a home directory. */
const MAX_FILES = 20_000;
const MAX_READ = { files: 500, bytes: 1 << 20 };

export interface File {
  readonly path: string;
  readonly bytes: number;
}

function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function entries(folder: string): Dirent[] {
  return orElse(() => readdirSync(folder, { withFileTypes: true }), []).filter(({ name }) => !SKIPPED.includes(name));
}

/** Those with the most subfolders of their own first, so that the tree gets deep. */
export function subfolders(folder: string): string[] {
  const breadth = (name: string): number => entries(join(folder, name)).filter((entry) => entry.isDirectory()).length;
  const names = entries(folder).flatMap((entry) =>
    entry.isDirectory() && !entry.name.startsWith(".") ? entry.name : [],
  );
  return names
    .map((name) => ({ name, breadth: breadth(name) }))
    .sort((a, b) => b.breadth - a.breadth)
    .map(({ name }) => name);
}

/** The files under a folder, less the subfolders named. Links are not followed. */
export function filesUnder(
  folder: string,
  except: readonly string[],
): { readonly files: File[]; readonly complete: boolean } {
  const files: File[] = [];
  const folders = [folder];
  while (folders.length > 0 && files.length < MAX_FILES) {
    const current = folders.pop()!;
    for (const entry of entries(current)) {
      const path = join(current, entry.name);
      if (entry.isFile()) files.push({ path, bytes: orElse(() => statSync(path).size, 0) });
      else if (entry.isDirectory() && !(current === folder && except.includes(entry.name))) folders.push(path);
    }
  }
  return { files, complete: folders.length === 0 };
}

export function smallEnough(files: readonly File[]): File[] {
  return files.filter(({ bytes }) => bytes <= MAX_READ.bytes).slice(0, MAX_READ.files);
}

export function countLines(files: readonly File[]): number {
  return files.reduce(
    (sum, { path }) => sum + orElse(() => readFileSync(path, "latin1"), "").split("\n").length - 1,
    0,
  );
}
