import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, parse, relative, sep } from "node:path";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { expandPath } from "../../home.ts";

const MAX_LINKS = 40;
const MAX_PATH_BYTES = process.platform === "win32" ? 32_767 : 4095;
const SEPARATOR = process.platform === "win32" ? /[\\/]/ : "/";

export function isWithin(root: string, path: string): boolean {
  const way = relative(root, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export const isInside = (roots: readonly string[], path: string): boolean => roots.some((root) => isWithin(root, path));

/** For globs and for patterns of names, in which a backslash is no separator. */
export const withSlashes = (path: string): string => path.replaceAll(sep, "/");

function unusable(path: string, cause: string): AgentctlError {
  const start = JSON.stringify(path.slice(0, 60).toWellFormed());
  return new AgentctlError("usage.invalid", `The path that begins ${start} ${cause}. Give a more direct one.`);
}

/** A link that leads round in a circle counts as absent, since nothing can be reached through such a link. */
function entryAt(file: string): "present" | "absent" | { readonly target: string } {
  try {
    if (!lstatSync(file).isSymbolicLink()) return "present";
  } catch {
    return "absent";
  }
  try {
    statSync(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ELOOP") return "absent";
  }
  return { target: readlinkSync(file) };
}

/** The parts of a path after its root, last one first. */
const partsToWalk = (path: string): string[] => path.slice(parse(path).root.length).split(SEPARATOR).reverse();

/** Follows a path part by part, dangling links included: writing to one creates its target. */
function walk(path: string): string {
  const ahead = partsToWalk(path);
  const absent: string[] = [];
  let present = parse(path).root;
  let links = 0;
  for (let part = ahead.pop(); part !== undefined; part = ahead.pop()) {
    if (part === "" || part === ".") continue;
    if (part === "..") {
      if (absent.pop() === undefined) present = dirname(present);
      continue;
    }
    const entry = absent.length > 0 ? "absent" : entryAt(join(present, part));
    if (entry === "absent") absent.push(part);
    else if (entry === "present") present = join(present, part);
    else {
      if (++links > MAX_LINKS) throw unusable(path, `leads through more than ${MAX_LINKS} links`);
      if (isAbsolute(entry.target)) present = parse(entry.target).root;
      ahead.push(...partsToWalk(entry.target));
    }
  }
  // Some systems ignore case, and know the true spelling.
  return join(existingPath(present) ?? present, absent.join(sep));
}

function existingPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/**
 * Where the system would end up, for a path that need not exist yet. The path is not normalised first: `link/..` is not
 * `.`. Throws `usage.invalid` for a path that the system would refuse to follow.
 */
export function realPath(path: string, cwd: string): string {
  const bytes = Buffer.byteLength(path);
  if (bytes > MAX_PATH_BYTES) throw unusable(path, `has ${bytes} bytes, and the system allows ${MAX_PATH_BYTES}`);
  const full = isAbsolute(path) ? path : path.startsWith("~") ? expandPath(path, cwd) : `${cwd}${sep}${path}`;
  return existingPath(full) ?? walk(isAbsolute(full) ? full : `${process.cwd()}${sep}${full}`);
}

/** For text that may be no path at all. */
export function realPathIfUsable(path: string, cwd: string): string | undefined {
  try {
    return realPath(path, cwd);
  } catch {
    return undefined;
  }
}
