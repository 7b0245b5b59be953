import { isAbsolute, join, relative } from "node:path";
import { type Edit, editsOf } from "../../../adapters/git/changes.ts";
import { type GitPath, gitPathOf } from "../../../adapters/git/paths.ts";
import { invalid } from "../policy/invalid.ts";
import { isWithin, realPath, withSlashes } from "../policy/paths.ts";

export interface NamedPaths {
  /** Files or folders: from `cwd` as git takes them, or from the top as `diff` prints them. */
  readonly paths?: readonly string[];
  readonly cwd?: string;
}

const covers = (folder: GitPath, path: GitPath): boolean => folder === "" || `${path}/`.startsWith(`${folder}/`);

/**
 * Tells which of the changed files are named, or is undefined if no path is. Either name of a renamed file stands for both.
 * `tops` are the checkouts that the paths may lie in.
 */
export function chosenAmong(
  changes: readonly (Edit & { readonly from?: GitPath })[],
  { paths = [], cwd }: NamedPaths,
  tops: readonly string[],
  handle: string,
): ReadonlySet<GitPath> | undefined {
  if (paths.length === 0) return undefined;
  const here = cwd === undefined ? tops[0]! : realPath(cwd, "/");
  const chosen = paths.flatMap((given) => {
    const places = isAbsolute(given) ? [given] : [join(here, given), join(tops[0]!, given)];
    const names = places.flatMap((place) =>
      tops.filter((top) => isWithin(top, place)).map((top) => gitPathOf(withSlashes(relative(top, place)))),
    );
    const matches = names.map((name) => changes.filter((one) => editsOf([one]).some(({ path }) => covers(name, path))));
    const found = matches.find((all) => all.length > 0);
    if (!found)
      throw invalid(`${handle} has not changed ${given}. \`agentctl diff ${handle} --stat\` lists its files.`);
    return editsOf(found).map(({ path }) => path);
  });
  return new Set(chosen);
}
