// Which protected files a piece of work has changed, and what they were.
import { posix } from "node:path";
import type { AgreedTests, Check } from "../../machines/domain/verdict.ts";
import { contentsOf, storeContent } from "../git/blobs.ts";
import { type Change, differs, type Edit, editsOf, isPlainFile, type Version, withIndexOf } from "../git/changes.ts";
import { MERGES_AT_ONCE } from "../git/merge.ts";
import { bytesOf, type GitPath, gitPathOf, inBatches, shownPath, splitRecords } from "../git/paths.ts";
import type { Store } from "../git/store.ts";
import { scriptsOf } from "./check-scripts.ts";
import { isConfiguration, isTest, protectedPartOf, reachesOtherTests } from "./protected-files.ts";
import { restorePart } from "./restore-part.ts";

const CODE = /\.([cm]?[jt]sx?|py|go|java|kt|rb)$/;

export interface TestSearch extends Pick<Check, "command" | "protect"> {
  /** The tree without the work, and the folder of it in which the check runs. */
  readonly before: string;
  readonly folder: string;
  readonly agreed: AgreedTests;
}

export interface ChangedTests {
  /** As the work has them. */
  readonly versions: AgreedTests;
  /** What puts the tests back as they were, or as they were last agreed to. Empty if they are. */
  readonly restoring: readonly (readonly [GitPath, Version])[];
  /** What takes the new tests out. */
  readonly removing: readonly (readonly [GitPath, Version])[];
}

async function matching(store: Store, edits: readonly Edit[], patterns: readonly string[] = []): Promise<Set<GitPath>> {
  if (patterns.length === 0) return new Set();
  const present = edits.map((edit) => ({ ...edit, after: edit.after ?? edit.before }));
  const args = ["ls-files", "-z", "--cached", "--ignored", ...patterns.map((pattern) => `--exclude=${pattern}`)];
  const listed = await withIndexOf(store, present, "after", (index) =>
    store.read(args, { index, workTree: store.folder }),
  );
  return new Set(splitRecords(listed));
}

async function textAt(store: Store, tree: string, path: string): Promise<string | undefined> {
  const found = await store.read(["cat-file", "blob", `${tree}:${path}`]).catch(() => undefined);
  return found?.toString();
}

/** For a file of which a part is protected. */
async function withOldPart(store: Store, { path, before, after }: Edit): Promise<Version> {
  // A new module's own tests are added ones. A new go.mod takes its folder out of `./...`.
  if (!before && path.endsWith(".rs")) return after;
  if (!before && path.endsWith("go.mod")) return null;
  if (![before, after].every((version) => !version || isPlainFile(version))) return before;
  const [old, present] = (await contentsOf(store, [before, after])).map((text) => bytesOf(text).toString());
  const restored = restorePart(protectedPartOf(path)!, old!, present!);
  if (restored === present) return after;
  return !after || restored === old ? before : { ...after, oid: await storeContent(store, gitPathOf(restored)) };
}

export async function changedTestsOf(
  store: Store,
  changes: readonly Change[],
  search: TestSearch,
): Promise<ChangedTests> {
  const { command, folder, protect, agreed } = search;
  const isPartly = (path: GitPath): boolean => protectedPartOf(path) !== undefined && !isTest(path);
  // A module that is renamed takes its tests along.
  const edits = changes.flatMap((change) =>
    change.path.endsWith(".rs") && isPartly(change.from ?? "") && isPartly(change.path) ? change : editsOf([change]),
  );
  const [named, { scripts, runners }] = await Promise.all([
    matching(store, edits, protect),
    scriptsOf(edits.length > 0 ? command : "", folder, (path) => textAt(store, search.before, path)),
  ]);
  const added = edits.filter(
    ({ path, before, after }) => !before && isPlainFile(after) && isTest(path) && CODE.test(path),
  );
  const contents = await contentsOf(
    store,
    added.map(({ after }) => after),
  );
  const reaching = new Set(added.filter((_, index) => reachesOtherTests(contents[index]!)).map(({ path }) => path));

  async function asItWas(edit: Edit): Promise<Version> {
    const { path, before, after } = edit;
    const configures = isConfiguration(path) || runners.has(shownPath(path)) || reaching.has(path);
    if (configures || (before && (isTest(path) || named.has(path) || scripts.has(shownPath(path))))) return before;
    return isPartly(path) ? withOldPart(store, edit) : after;
  }
  async function restoringOf(edit: Edit): Promise<Edit[]> {
    const restored = { ...edit, before: await asItWas(edit) };
    if (!differs(restored)) return [];
    if (!Object.hasOwn(agreed, edit.path)) return [restored];
    const since = { ...edit, before: agreed[edit.path]! };
    return [isPartly(edit.path) && since.before ? { ...since, before: await asItWas(since) } : since];
  }
  const changed = (await inBatches(edits, restoringOf, store.caller.signal, MERGES_AT_ONCE)).flat();
  const versions = Object.fromEntries(changed.map(({ path, after }) => [path, after]));
  const open = changed.filter(differs);
  // A new test may need the changed ones, or clash with the old. One that the check names must stay for it to run.
  const isNewTest = ({ path, before }: Edit): boolean =>
    !before &&
    (isTest(path) || named.has(path)) &&
    !Object.hasOwn(agreed, path) &&
    !command.includes(posix.basename(path));
  const undoing = (list: readonly Edit[]) => list.map(({ path, before }) => [path, before] as const);
  const removing = undoing(edits.filter(isNewTest));
  return { versions, restoring: open.length > 0 ? [...removing, ...undoing(open)] : [], removing };
}
