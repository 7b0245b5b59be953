import type { OwnConfig } from "./own-config.ts";
import { bytesOf } from "./paths.ts";

/** The objects that refs name, by the full names of those. A character of a name stands for a byte. */
export type Refs = Readonly<Record<string, string>>;

export interface ListedRefs {
  readonly refs: Refs;
  readonly symbolic: Refs;
}

/** The branches and tags. The stash is not among them. */
export const LIST_REFS = [
  "for-each-ref",
  "--format=%(refname) %(objectname) %(symref)",
  "refs/heads",
  "refs/remotes",
  "refs/tags",
] as const;

export const readRefs = async (git: OwnConfig): Promise<ListedRefs> => refsIn(await git.read(LIST_REFS));

export function refsIn(listed: Buffer): ListedRefs {
  const rows = [...listed.toString("latin1").matchAll(/^([^ \n]+) (\w+) (.*)/gm)];
  return {
    refs: Object.fromEntries(rows.flatMap(([, name, oid, target]) => (target ? [] : [[name!, oid!]]))),
    symbolic: Object.fromEntries(rows.flatMap(([, name, , target]) => (target ? [[name!, target]] : []))),
  };
}

/** Moves a ref only if it is at `from`. Undefined stands for no ref. */
export async function moveRef(git: OwnConfig, name: string, from: string | undefined, to: string | undefined) {
  const words = to === undefined ? ["-d", name, ...(from ? [from] : [])] : [name, to, from ?? ""];
  await git.read(["update-ref", "-m", "agentctl", ...words]);
}

/**
 * Makes in a repository the changes from `given` to `wanted`, but not to a ref that has been moved there or is checked out.
 * Returns what has been given to it now.
 */
export async function followRefs(git: OwnConfig, given: Refs, wanted: Refs): Promise<Refs> {
  const names = Object.keys({ ...given, ...wanted }).filter((name) => given[name] !== wanted[name]);
  if (names.length === 0) return given;
  const [{ refs }, checkedOut] = await Promise.all([readRefs(git), git.branch()]);
  const taken = Object.keys(refs).filter((name) => !(name in given));
  const clashes = (name: string): boolean =>
    taken.some((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  const free = names.filter((name) => refs[name] === given[name] && name !== checkedOut && !clashes(name));
  const { gone = [], moved = [] } = Object.groupBy(free, (name) => (name in wanted ? "moved" : "gone"));
  // One transaction cannot delete `a` and make `a/b`.
  for (const lines of [gone.map((name) => `delete ${name}\n`), moved.map((name) => `update ${name} ${wanted[name]}\n`)])
    if (lines.length > 0) await git.read(["update-ref", "--no-deref", "--stdin"], { input: bytesOf(lines.join("")) });
  const followed = new Set([...free, ...names.filter((name) => refs[name] === wanted[name])]);
  return Object.fromEntries([
    ...Object.entries(given).filter(([name]) => !followed.has(name)),
    ...Object.entries(wanted).filter(([name]) => followed.has(name)),
  ]);
}
