import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { expandPath } from "../../home.ts";

const MAX_LINKS = 40;

export function isWithin(root: string, path: string): boolean {
  const way = relative(root, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Where the system would end up, for a path that need not exist yet. It is not normalised first: `link/..` is not `.`. */
export function realPath(path: string, cwd: string, links = 0): string {
  const full = isAbsolute(path) ? path : path.startsWith("~") ? expandPath(path, cwd) : `${cwd}${sep}${path}`;
  try {
    return realpathSync.native(full);
  } catch {
    if (dirname(full) === full) return full;
    const file = join(realPath(dirname(full), cwd, links), basename(full));
    try {
      // A dangling link: writing to it creates its target.
      return links < MAX_LINKS ? realPath(readlinkSync(file), dirname(file), links + 1) : file;
    } catch {
      return file;
    }
  }
}
