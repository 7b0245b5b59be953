import type { Edit, Version } from "./changes.ts";
import { type GitPath, joinRecords, splitRecords } from "./paths.ts";
import { noObjectIn, type Repository } from "./repository.ts";
import type { Store, StoreOptions } from "./store.ts";

/** As pathspecs: the files that pass through a filter, and those that git may convert by itself. */
export const FILTERED = [".", ":(exclude,attr:!filter)"];
export const CONVERTED = [".", ":(exclude,attr:!text !eol !crlf !ident !working-tree-encoding)"];

export const FILTERED_OR_CONVERTED = [".", CONVERTED[1]!.replace("attr:", "attr:!filter ")];

export interface IndexEntry {
  readonly path: GitPath;
  readonly version: NonNullable<Version>;
  /** Git has been told not to look at the file, or a sparse checkout lacks it. */
  readonly isSkipped: boolean;
}

const ENTRY = /(?<=^|\0)(\S) (\d+) (\w+) \d\t([^\0]+)/g;
/** In `ls-files --stage -v`: a submodule, a conflict, or a file whose changes git has been told to overlook. */
const UNUSUAL = /(?<=^|\0)(?!H 1[02]0\d{3} \w+ 0\t)(\S) (\d+) (\w+) \d\t([^\0]+)/g;

/** `listing` is the output of `ls-files -z --stage -v`. */
export function entriesIn(listing: Buffer, which: "all" | "unusual"): IndexEntry[] {
  return [...listing.toString("latin1").matchAll(which === "all" ? ENTRY : UNUSUAL)].map(
    ([, tag, mode, oid, path]) => ({
      path: path!,
      version: { mode: mode!, oid: oid! },
      isSkipped: tag!.toUpperCase() === "S",
    }),
  );
}

export const listIndex = (git: Store): Promise<Buffer> => git.read(["ls-files", "-z", "--stage", "-v"]);

/** The paths in such a listing. */
export function filesAndLinksIn(listing: Buffer): { readonly files: GitPath[]; readonly links: GitPath[] } {
  const text = listing.toString("latin1");
  const pathsOf = (pattern: RegExp): GitPath[] => Array.from(text.matchAll(pattern), (found) => found[1]!);
  return { files: pathsOf(/(?:^|\0)\S 100[^\t]*\t([^\0]+)/g), links: pathsOf(/(?:^|\0)\S 120[^\t]*\t([^\0]+)/g) };
}

export async function readIndex(git: Store, which: "all" | "unusual" = "all"): Promise<Map<GitPath, IndexEntry>> {
  const entries = entriesIn(await listIndex(git), which);
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** As `update-index --index-info` reads it. */
export const indexInfoOf = (repository: Pick<Repository, "format">, path: GitPath, version: Version): string =>
  `${version ? `${version.mode} ${version.oid}` : `0 ${noObjectIn(repository)}`}\t${path}`;

/** The entries have no times, so git will compare them with their files. */
export async function putInIndex(
  git: Store,
  edits: readonly Pick<Edit, "path" | "after">[],
  options?: StoreOptions,
): Promise<void> {
  if (edits.length === 0) return;
  const format = git.format();
  const input = joinRecords(edits.map(({ path, after }) => indexInfoOf({ format }, path, after)));
  await git.read(["update-index", "-z", "--index-info"], { ...options, input });
}

export async function markSkipped(git: Store, paths: readonly GitPath[]): Promise<void> {
  if (paths.length > 0)
    await git.read(["update-index", "--skip-worktree", "-z", "--stdin"], { input: joinRecords(paths) });
}

/** Those of the paths to which this attribute is given. */
export async function withAttribute(git: Store, paths: readonly GitPath[], ...names: string[]): Promise<Set<GitPath>> {
  if (paths.length === 0) return new Set();
  const input = joinRecords(paths);
  const fields = splitRecords(await git.read(["check-attr", "-z", "--stdin", ...names], { input }));
  return new Set(fields.filter((_, at) => at % 3 === 0 && !["unspecified", "unset"].includes(fields[at + 2]!)));
}
