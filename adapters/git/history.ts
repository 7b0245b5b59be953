// Tells the agent's own commits from the user's, and rewrites them.
import type { Edit } from "./changes.ts";
import { BASE_AUTHOR, BASE_SUBJECT } from "./commit-uncommitted.ts";
import { putInIndex } from "./index-entries.ts";
import type { OwnConfig } from "./own-config.ts";
import { bytesOf } from "./paths.ts";
import type { Store } from "./store.ts";

export interface Commit {
  readonly oid: string;
  readonly tree: string;
  readonly parents: readonly string[];
  /** It is the commit with the user's uncommitted work, or has been made from that. */
  readonly isBase: boolean;
}

/** What `revisions` reach and `known` do not, parents first. One of `known` may be missing. */
export async function commitsOf(git: OwnConfig, revisions: readonly string[], known: Iterable<string>) {
  const input = bytesOf([...new Set(known)].map((oid) => `^${oid}\n`).join(""));
  const order = ["--topo-order", "--reverse", "--format=%H %T %ae %P"];
  const lines = await git.lines(["rev-list", "--ignore-missing", ...order, ...revisions, "--stdin"], { input });
  return lines.flatMap((line): Commit[] => {
    const [, oid, tree, author, parents] = /^(\w{40,}) (\w+) (.*?) ((?:\w{40,} ?)*)$/.exec(`${line.trimEnd()} `) ?? [];
    return oid
      ? [{ oid, tree: tree!, parents: parents!.match(/\w+/g) ?? [], isBase: author === BASE_AUTHOR.email }]
      : [];
  });
}

export async function isAncestor(git: OwnConfig, older: string, newer: string): Promise<boolean> {
  return older === newer || (await git.text(["rev-list", "-1", older, `^${newer}`])) === "";
}

/** The newest commit of the user's that `commit` has in its history, and never one before `start`. `tips` are theirs, oldest first. */
export async function upstreamOf(git: OwnConfig, commit: string, start: string, tips: readonly string[]) {
  const others = tips.filter((tip) => tip !== start);
  if (others.length === 0) return start;
  const bases = await git.lines(["merge-base", "--all", commit, start, ...others], { tolerates: 1 });
  const newest = tips.findLast((tip) => tip !== start && bases.includes(tip)) ?? bases.find((base) => base !== start);
  return newest === undefined || (await isAncestor(git, newest, start)) ? start : newest;
}

/** An amend and a rebase keep a commit's author and date. The newest comes first. */
async function authorshipsOf(git: OwnConfig, revisions: readonly string[], known: readonly string[]) {
  const input = bytesOf([...revisions, ...known.map((oid) => `^${oid}`)].map((line) => `${line}\n`).join(""));
  const lines = await git.lines(["rev-list", "--ignore-missing", "--format=%H|%P|%at %ae", "--stdin"], { input });
  return lines.flatMap((line) => {
    const [oid, parents, authorship] = line.split("|") as [string, string?, string?];
    return authorship === undefined ? [] : { oid, parents, authorship };
  });
}

/** Where `head` has left the history of `start`, as by a reset. An amend or a rebase drops nothing. */
export async function fallenBackTo(git: OwnConfig, head: string, start: string): Promise<string | undefined> {
  const [shared] = await git.lines(["merge-base", head, start], { tolerates: 1 });
  if (shared === start) return undefined;
  const [users, own] = await Promise.all([authorshipsOf(git, [start], [head]), authorshipsOf(git, [head], [start])]);
  const authorships = new Set(own.map(({ authorship }) => authorship));
  const kept = users.filter(({ authorship }) => authorships.has(authorship));
  // Once the very first commit is amended, the two share none.
  return kept[0]?.oid === start ? undefined : (shared ?? kept.at(-1)?.oid);
}

/** The commits that `tips` reach and `seen` do not, and that `head` seems to have in an amended form. The newest comes first. */
export async function amendedIn(
  git: OwnConfig,
  head: string,
  start: string,
  tips: readonly string[],
  seen: readonly string[] = [],
) {
  const known = [head, start, ...seen];
  const users = tips.some((tip) => !known.includes(tip)) ? await authorshipsOf(git, tips, known) : [];
  const own = users.length > 0 ? await authorshipsOf(git, [head], [start, ...tips]) : [];
  const keyOf = ({ parents, authorship }: (typeof own)[number]): string => `${parents} ${authorship}`;
  const keys = new Set(own.map(keyOf));
  return users.filter((commit) => keys.has(keyOf(commit))).map(({ oid }) => oid);
}

export function treeWith(git: Store, tree: string, edits: readonly Pick<Edit, "path" | "after">[]): Promise<string> {
  if (edits.length === 0) return Promise.resolve(tree);
  return git.withScratch(async (index) => {
    await git.read(["read-tree", tree], { index });
    await putInIndex(git, edits, { index });
    return git.writeTree(index);
  });
}

/**
 * The same commit with another tree and other parents, and so without its signature. Its times stay, so the same rewrite gives the
 * same hash. With `asOwn`, work that was amended into the commit of the user's uncommitted work becomes its committer's.
 */
export async function rewritten(
  git: OwnConfig,
  commit: Commit,
  tree: string,
  parents: readonly string[],
  asOwn = false,
) {
  const disowns = asOwn && commit.isBase;
  if (tree === commit.tree && parents.join() === commit.parents.join() && !disowns) return commit.oid;
  const text = (await git.read(["cat-file", "commit", commit.oid])).toString("latin1");
  const [header, message] = [text.slice(0, text.indexOf("\n\n")), text.slice(text.indexOf("\n\n") + 2)];
  const field = (name: string): string | undefined => new RegExp(`^${name} ([^\\n]*)`, "m").exec(header)?.[1];
  const lines = [
    `tree ${tree}`,
    ...parents.map((parent) => `parent ${parent}`),
    `author ${field(disowns ? "committer" : "author")}`,
    `committer ${field("committer")}`,
    ...(field("encoding") ? [`encoding ${field("encoding")}`] : []),
    "",
    disowns && message.startsWith(BASE_SUBJECT) ? "The agent's work\n" : message,
  ];
  return git.text(["hash-object", "-t", "commit", "-w", "--stdin"], { input: bytesOf(lines.join("\n")) });
}
