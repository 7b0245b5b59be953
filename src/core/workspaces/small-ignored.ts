// A diff holds no file that git ignores. An undo can still bring back a small one, such as a `.env` that an agent has deleted.
import { GENERATED_NAMES } from "../../../adapters/dependencies/names.ts";
import { differs, type Edit, type Version } from "../../../adapters/git/changes.ts";
import { type GitPath, inBatches, statsOf } from "../../../adapters/git/paths.ts";
import { readPresent, smallFilesAt } from "../../../adapters/git/present-files.ts";
import type { Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import { namedBy } from "../../../adapters/process/variable-patterns.ts";

/** For one ignored file or folder, and for a checkout. */
const SMALL = { files: 50, bytesEach: 256 * 1024 };
const MOST = 200;

const isGenerated = namedBy([...Object.values(GENERATED_NAMES).flat(), ".agentctl-*"]);
const isCache = namedBy([...GENERATED_NAMES.caches, ".agentctl-*"]);

export type IgnoredFiles = readonly (readonly [GitPath, Version])[];

const withoutSlash = (path: GitPath): GitPath => path.replace(/\/$/, "");

async function versionsAt(store: Store, top: string, paths: readonly GitPath[]): Promise<IgnoredFiles> {
  const edits = paths.map((path) => ({ path }));
  return paths.length === 0
    ? []
    : [...(await readPresent(store, top, edits))].map(([path, { version }]) => [path, version]);
}

export async function readSmallIgnored(store: Store, top: string, { ignored }: Snapshot): Promise<IgnoredFiles> {
  const candidates = ignored.map(withoutSlash).filter((path) => !path.split("/").some(isGenerated));
  const byDepth = candidates.sort((a, b) => a.split("/").length - b.split("/").length).slice(0, MOST);
  const found = await inBatches(byDepth, (path) => smallFilesAt(top, path, SMALL).catch(() => undefined));
  const files = found.filter((all) => all !== undefined).sort((a, b) => a.length - b.length);
  return versionsAt(store, top, files.flat().slice(0, MOST)).catch(() => []);
}

/** `edits` are what has become of the small ones. `lost` are the others that are gone. */
export async function ignoredSince(store: Store, top: string, { ignored }: Snapshot, small: IgnoredFiles) {
  const stillSmall = await inBatches(small, async ([path]) => ((await smallFilesAt(top, path, SMALL)) ? [path] : []));
  const now = new Map(await versionsAt(store, top, stillSmall.flat()));
  const edits: Edit[] = small.flatMap(([path, before]) =>
    now.has(path) ? { path, before, after: now.get(path)! } : [],
  );
  const isKept = (entry: GitPath): boolean => small.some(([path]) => path === entry || path.startsWith(`${entry}/`));
  const others = ignored.map(withoutSlash).filter((path) => !path.split("/").some(isCache));
  const gone = await inBatches(others, async (path) => ((await statsOf(top, path)) || isKept(path) ? [] : [path]));
  return { edits: edits.filter(differs), lost: gone.flat() };
}
