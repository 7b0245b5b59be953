// Makes copied links and generated files lead to the new checkout. It follows no link.
import { isUtf8 } from "node:buffer";
import { chmod, lstat, readdir, readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { type GitPath, inBatches, onDisk, shownPath } from "../git/paths.ts";
import { rewriteOf } from "./generated-files.ts";
import { lead, leavesFolder, liesIn, type Move, realPathOf } from "./move.ts";

/** Yarn's map of a large project comes to some tens of MiB. A script that is larger than the second is a program. */
const LARGEST = { map: 256 * 1024 * 1024, other: 1024 * 1024 };
const INTERPRETER = /\/bin\/(python|pypy)[\d.]*$/;

/** By their paths in the checkout. */
export interface Entries {
  readonly files: GitPath[];
  readonly links: GitPath[];
}

export type Relocation =
  | { readonly path: GitPath; readonly target: string }
  | { readonly path: GitPath; readonly text: string; readonly mode: number };

/** All that lies in a folder of a checkout, but for git's own. `place` is where that folder is on the disk. */
export async function entriesUnder(place: string, folder: GitPath, signal?: AbortSignal): Promise<Entries> {
  const entries: Entries = { files: [], links: [] };
  const prefix = folder === "" ? "" : `${folder}/`;
  async function list(inner: GitPath): Promise<GitPath[]> {
    const found = await readdir(onDisk(place, inner), { withFileTypes: true, encoding: "latin1" }).catch(() => []);
    const folders: GitPath[] = [];
    for (const entry of found) {
      if (entry.name === ".git") continue;
      if (entry.isDirectory()) folders.push(`${inner}${entry.name}/`);
      else (entry.isSymbolicLink() ? entries.links : entries.files).push(prefix + inner + entry.name);
    }
    return folders;
  }
  for (let level = [""]; level.length > 0;) level = (await inBatches(level, list, signal)).flat();
  return entries;
}

/** A folder that is a link in the origin, and is copied from where that leads. */
export interface Followed {
  readonly folder: string;
  readonly real: string;
}

/** What a link at this path of the new checkout should say, given what it says in the origin. */
export function targetFor(move: Move, path: string, target: string, followed?: Followed): string {
  const folder = dirname(path);
  const way = followed ? relative(followed.folder, folder) : folder;
  if (!isAbsolute(target) && !leavesFolder(join(way, target))) return target;
  const place = resolve(followed?.real ?? move.origins[0]!, way, target);
  const twin =
    followed && liesIn(followed.real, place)
      ? join(move.to, followed.folder, relative(followed.real, place))
      : lead(move, place)?.twin;
  if (twin === undefined) return isAbsolute(target) || realPathOf(place) === undefined ? target : place;
  if (INTERPRETER.test(path) && realPathOf(twin) === undefined) return place;
  // A junction, the link that any user of Windows may make, is absolute.
  return process.platform === "win32" ? twin : relative(join(move.to, folder), twin) || ".";
}

/** What must change in these entries. `placeOf` tells where each is to be read. */
export async function planRelocation(
  move: Move,
  { files, links }: Entries,
  placeOf: (path: GitPath) => Buffer,
  followed?: Followed,
): Promise<Relocation[]> {
  const venvs = new Set(files.filter((path) => path.endsWith("/pyvenv.cfg")).map((path) => dirname(path)));
  async function ofLink(path: GitPath): Promise<Relocation[]> {
    const before = await readlink(placeOf(path)).catch(() => undefined);
    const target = before && targetFor(move, shownPath(path), before, followed);
    return target && target !== before ? [{ path, target }] : [];
  }
  async function ofFile(path: GitPath): Promise<Relocation[]> {
    const stats = await lstat(placeOf(path)).catch(() => undefined);
    if (!stats?.isFile() || stats.size > (path.includes(".pnp.") ? LARGEST.map : LARGEST.other)) return [];
    const bytes = await readFile(placeOf(path));
    if (bytes.includes(0) || !isUtf8(bytes)) return [];
    const before = bytes.toString();
    const folder = dirname(shownPath(path));
    const led = rewriteOf(path, venvs)!(move, before, folder);
    const text = followed ? led.replaceAll(followed.real, () => join(move.to, followed.folder)) : led;
    return text === before ? [] : [{ path, text, mode: stats.mode }];
  }
  const generated = files.filter((path) => rewriteOf(path, venvs));
  return [...(await inBatches(links, ofLink)), ...(await inBatches(generated, ofFile))].flat();
}

export async function relocate(top: string, relocations: readonly Relocation[]): Promise<void> {
  await inBatches(relocations, async (relocation) => {
    const place = onDisk(top, relocation.path);
    await rm(place, { force: true });
    if ("target" in relocation) return symlink(relocation.target, place, "junction");
    await writeFile(place, relocation.text, { flag: "wx" });
    await chmod(place, relocation.mode);
  });
}
