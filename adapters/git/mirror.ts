// A mirror has hard links to a repository's objects. They take no room, and the repository's `gc` cannot take them away.
// A sandbox only reads a mirror, since a write through a link would change the user's own file.
import { hash, randomUUID } from "node:crypto";
import { constants, type Dirent, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { copyFile, link, readdir, rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import { contentOf } from "./own-config.ts";
import { inBatches } from "./paths.ts";
import { removeFolder } from "./store.ts";

const LOOSE = /^[\da-f]{38,62}$/;
/** Git finds a pack by its index, so that comes last. */
const PARTS_OF_A_PACK = [/\.(pack|promisor|rev)$/, /\.idx$/];

const mirrorsIn = (state: string): string => join(state, "objects");
const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** A folder of objects, and those that it borrows from in turn, as after `git clone --reference`. */
export function withAlternates(objects: string, seen = new Set<string>()): string[] {
  if (seen.has(objects)) return [];
  seen.add(objects);
  const listed =
    contentOf(join(objects, "info/alternates"))
      .toString()
      .match(/^[^#\n].*/gm) ?? [];
  return [objects, ...listed.flatMap((path) => withAlternates(resolve(objects, path), seen))];
}

function largestPackIn(objects: string): string | undefined {
  const folder = join(objects, "pack");
  const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  const packs = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.endsWith(".pack"));
  return packs.sort((a, b) => sizeOf(b) - sizeOf(a))[0];
}

/**
 * Checkouts of one repository share a mirror until it is repacked, so that no mirror collects one large pack after another.
 * The claim lapses when all of its `holders`, which are folders, are gone.
 */
export function claimMirror(state: string, objects: string, holders: readonly string[]): string {
  const mirror = join(mirrorsIn(state), hash("sha256", `${objects} ${largestPackIn(objects)}`).slice(0, 24));
  for (const name of ["objects/pack", "claims"]) mkdirSync(join(mirror, name), { recursive: true, mode: 0o700 });
  writeFileSync(join(mirror, "claims", hash("sha256", holders[0]!).slice(0, 24)), holders.join("\0"));
  return mirror;
}

/** False if the file has gone. Another file system, or another user's file, takes a copy. */
async function linkOrCopy(from: string, to: string): Promise<boolean> {
  const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
  try {
    await link(from, to).catch(async (error: unknown) => {
      if (codeOf(error) === "EEXIST") return;
      const draft = `${to}.${randomUUID()}`;
      await copyFile(from, draft, constants.COPYFILE_FICLONE);
      await rename(draft, to);
    });
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOENT" && !existsSync(from)) return false;
    throw error;
  }
}

async function linkFolder(from: string, to: string, patterns: readonly RegExp[]): Promise<boolean> {
  const [entries, present] = await Promise.all([entriesOf(from), entriesOf(to)]);
  const names = new Set(present.map(({ name }) => name));
  const lacking = entries.filter((entry) => entry.isFile() && !names.has(entry.name)).map(({ name }) => name);
  if (lacking.length > 0) mkdirSync(to, { recursive: true });
  const linked: boolean[][] = [];
  for (const pattern of patterns) {
    const wanted = lacking.filter((name) => pattern.test(name));
    linked.push(await inBatches(wanted, (name) => linkOrCopy(join(from, name), join(to, name))));
  }
  return !linked.flat().includes(false);
}

/** Gives the mirror every object that these folders had when it was called. It follows no link. */
export async function fillMirror(mirror: string, sources: readonly string[], signal?: AbortSignal): Promise<void> {
  for (const objects of sources) {
    const folders = (await entriesOf(objects)).filter((entry) => entry.isDirectory()).map(({ name }) => name);
    const linkAll = (name: string, patterns: readonly RegExp[]) =>
      linkFolder(join(objects, name), join(mirror, "objects", name), patterns);
    const loose = folders.filter((name) => /^[\da-f]{2}$/.test(name));
    await inBatches(loose, (name) => linkAll(name, [LOOSE]), signal);
    // A `gc` may be at work. Whatever it has deleted by now is in a new pack.
    while (folders.includes("pack") && !(await linkAll("pack", PARTS_OF_A_PACK))) signal?.throwIfAborted();
  }
}

/** Deletes the mirrors whose claims have all lapsed. */
export async function removeUnusedMirrors(state: string): Promise<void> {
  for (const { name } of await entriesOf(mirrorsIn(state))) {
    const [mirror, claims] = [join(mirrorsIn(state), name), join(mirrorsIn(state), name, "claims")];
    if (!existsSync(mirror)) continue;
    const all = existsSync(claims) ? readdirSync(claims).map((claim) => join(claims, claim)) : [];
    const lapsed = all.filter((claim) => !readFileSync(claim, "utf8").split("\0").some(existsSync));
    for (const claim of lapsed) rmSync(claim);
    if (lapsed.length < all.length) continue;
    // Renamed first, so that a checkout which is made now gets a new one.
    const doomed = join(mirrorsIn(state), randomUUID());
    renameSync(mirror, doomed);
    await removeFolder(doomed);
  }
}
