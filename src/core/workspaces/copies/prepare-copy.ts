// Keeps a check's copy warm. Of all that has run there, only the set-up and the compilers leave anything for the next run.
import { hash } from "node:crypto";
import { lstatSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, relative } from "node:path";
import { DEPENDENCY_LISTS } from "../../../../adapters/dependencies/find-recipes.ts";
import { EDITABLE_LEFTOVER, GENERATED_NAMES, isAmongDependencies } from "../../../../adapters/dependencies/names.ts";
import { isVenv } from "../../../../adapters/dependencies/project-files.ts";
import { copyFiles } from "../../../../adapters/git/copy-files.ts";
import { type GitPath, onDisk, within } from "../../../../adapters/git/paths.ts";
import type { Store } from "../../../../adapters/git/store.ts";
import { namedBy } from "../../../../adapters/process/variable-patterns.ts";
import type { SetUp } from "../../../../machines/domain/work.ts";
import type { Checkouts } from "../checkouts.ts";
import { planDependencies } from "../dependencies.ts";
import { originOf, workspaceAt } from "../find-workspace.ts";
import type { CommandControl, JobSite } from "../job-site.ts";
import { configuredSetUp } from "../set-up-config.ts";
import { runSetUp } from "../set-up.ts";
import { smallIgnoredOf } from "../turn-records.ts";
import type { Files } from "../workplaces.ts";
import { type Copy, fillCopy, moveToCopy, othersIn, removeFromCopy, storeOfCopy } from "./copy.ts";

export const SET_UP = "set-up";

/** Their tools know by themselves what is out of date there. */
const isBuildCache = (path: GitPath): boolean => /(^|\/)(target|_build|cmake-build-[^/]*|\.gradle)\/$/.test(path);
const isCache = namedBy([...GENERATED_NAMES.caches.filter((name) => name !== "target"), ".vite*", ".tmp"]);
const isBuilt = namedBy([..."target build dist out lib bin obj generated".split(" "), "*.so", "*.node"]);

/** What the last set-up of a copy was for, and what it has left. */
export interface SetUpOfCopy {
  readonly terms: string;
  /** Set if it has made something of the source, and so holds for this tree alone. */
  readonly builtFrom?: string;
  readonly left: readonly (readonly [path: GitPath, stamp: string])[];
  readonly ranCommand: boolean;
}

/** Changes with any file at or under the path, but for caches. */
async function stampOf(top: string, path: GitPath): Promise<string> {
  const [paths, facts] = [[path.replace(/\/$/, "")], [] as string[]];
  for (const one of paths) {
    const stats = lstatSync(onDisk(top, one), { bigint: true, throwIfNoEntry: false });
    if (!stats?.isDirectory()) facts.push(`${one} ${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`);
    else for (const name of await readdir(onDisk(top, one), "latin1")) if (!isCache(name)) paths.push(`${one}/${name}`);
  }
  return hash("sha256", facts.sort().join("\0"));
}

/** Of a copy of the user's own checkout, the set-up is what they have done there. */
export function configuredFor(
  { services }: Checkouts,
  job: JobSite,
  { copy, checkedIn }: Files,
): Pick<SetUp, "from" | "copy" | "command"> {
  const workspace = workspaceAt(services.journal, job.conversation.id);
  if (checkedIn === "here") return { from: copy.of, copy: [], command: undefined };
  const from = copy.origins[0] ?? originOf(workspace!);
  return configuredSetUp(services.options.config, job.config, job.settings.configFile, from, workspace!.clone !== null);
}

async function hasBuilt(store: Store, copy: Copy, made: readonly GitPath[], ranCommand: boolean): Promise<boolean> {
  const isDependency = (path: GitPath): boolean =>
    isAmongDependencies(path) || EDITABLE_LEFTOVER.test(path) || isVenv(onDisk(copy.path, path).toString());
  const others = made
    .map((path) => path.replace(/\/$/, ""))
    .filter((path) => !isDependency(path) && !isCache(basename(path)));
  if (others.some((path) => isBuilt(basename(path)) || (ranCommand && made.includes(`${path}/`)))) return true;
  return ranCommand && (await store.text(["diff-files", "--name-only"], { workTree: copy.path })) !== "";
}

async function setUpCopy(
  checkouts: Checkouts,
  job: JobSite,
  files: Files,
  tree: string,
  store: Store,
  control: CommandControl,
) {
  const [{ copy }, configured, { caller }] = [files, configuredFor(checkouts, job, files), store];
  const [{ from, command }, move] = [configured, moveToCopy(copy, job.tree.env ?? {})];
  const places = { top: copy.path, from, state: move.state, directory: relative(copy.of, job.conversation.cwd) };
  const found =
    command === undefined ? await planDependencies(places, { rights: "all", tellsOfSkips: false }, caller) : {};
  if (files.checkedIn === "here" && !job.settings.sandbox)
    await copyFiles(copy.of, copy.path, await smallIgnoredOf(checkouts, job), control.signal);
  const planned = { ...configured, ...found, afterWork: tree !== files.before };
  const copied = within(await runSetUp(checkouts, job, planned, { top: copy.path, move, copy }, control));
  const made = await othersIn(store, copy);
  const isCopied = (path: GitPath): boolean => copied(path.replace(/\/$/, ""));
  const builds = await hasBuilt(
    store,
    copy,
    made.filter((path) => !isCopied(path)),
    command !== undefined,
  );
  const left: [GitPath, string][] = [];
  for (const path of made)
    if (!isBuildCache(path) && !isCache(basename(path))) left.push([path, await stampOf(copy.path, path)]);
  return { builtFrom: builds ? tree : undefined, left, ranCommand: command !== undefined };
}

export class SetUpFailed extends Error {}

/** Leaves the copy with the files of this tree and their dependencies, and with nothing else that a run has written. */
export async function prepareCopy(
  checkouts: Checkouts,
  job: JobSite,
  files: Files,
  tree: string,
  caller: Store["caller"],
  control: CommandControl,
): Promise<Store> {
  const { copy } = files;
  const store = await storeOfCopy(copy, caller);
  const last = await store.load<SetUpOfCopy>(SET_UP);
  // Only a set-up that no agent has had a say in gets the user's tokens, and the later ones find what it has fetched.
  if (!last && tree !== files.before && job.settings.sandbox)
    return prepareCopy(checkouts, job, files, files.before, caller, control).then(() =>
      prepareCopy(checkouts, job, files, tree, caller, control),
    );
  const entries = await fillCopy(store, copy, tree);
  const lists = entries.filter((entry) =>
    DEPENDENCY_LISTS.includes(entry.slice(Math.max(entry.lastIndexOf("/"), entry.indexOf("\t")) + 1)),
  );
  const terms = hash("sha256", JSON.stringify([lists, configuredFor(checkouts, job, files)]));
  const holds = last?.terms === terms && (last.builtFrom ?? tree) === tree;
  const intact: GitPath[] = [];
  for (const [path, stamp] of holds ? last.left : []) if ((await stampOf(copy.path, path)) === stamp) intact.push(path);
  const isKept = within(intact);
  const others = await othersIn(store, copy);
  await removeFromCopy(
    copy,
    others.filter((path) => !isKept(path.replace(/\/$/, "")) && !isBuildCache(path)),
  );
  if (holds && intact.length === last.left.length) return store;
  await store.save(SET_UP, { terms: "", left: [], ranCommand: last?.ranCommand ?? false } satisfies SetUpOfCopy);
  const done = await setUpCopy(checkouts, job, files, tree, store, control).catch((error: Error) => {
    control.signal.throwIfAborted();
    throw new SetUpFailed(error.message);
  });
  await store.save(SET_UP, { terms, ...done } satisfies SetUpOfCopy);
  return store;
}
