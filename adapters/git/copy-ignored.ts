import { copyFiles } from "./copy-files.ts";
import { git, type GitCaller } from "./git.ts";
import { type GitPath, gitPathOf, splitRecords, within } from "./paths.ts";
import { filesUnder } from "./present-files.ts";

/** Copies the files that git ignores and that match these patterns, which are written as in `.gitignore`. Returns those that are new. */
export async function copyIgnored(
  from: string,
  to: string,
  patterns: readonly string[],
  { state, ...caller }: GitCaller & { readonly state: string },
): Promise<GitPath[]> {
  if (patterns.length === 0) return [];
  const list = async (...args: string[]): Promise<GitPath[]> =>
    splitRecords(await git(from, caller, ["ls-files", "-z", "--others", ...args]));
  const [matching, notIgnored] = await Promise.all([
    list("--ignored", ...patterns.map((pattern) => `--exclude=${pattern}`)),
    list("--exclude-standard"),
  ]);
  const ownFolder = state.startsWith(`${from}/`) ? [gitPathOf(state.slice(from.length + 1))] : [];
  const isLeftOut = within([...notIgnored, ...ownFolder]);
  const wanted = matching.filter((path) => !isLeftOut(path.replace(/\/$/, "")));
  const made: GitPath[] = [];
  const copy = (paths: readonly GitPath[]) => copyFiles(from, to, paths, caller.signal, (path) => made.push(path));
  // Git lists a repository inside an ignored folder as one entry.
  for (const folder of await copy(wanted)) await copy(await filesUnder(from, folder));
  return made;
}
