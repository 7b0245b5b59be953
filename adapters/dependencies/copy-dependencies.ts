import { cp, lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../machines/domain/failure.ts";
import { foldersAbove, type GitPath, gitPathOf, onDisk } from "../git/paths.ts";
import { removeFolder } from "../git/store.ts";
import type { Move } from "../relocation/move.ts";
import { type Entries, entriesUnder, planRelocation, relocate } from "../relocation/relocate.ts";
import { Semaphore } from "../wire/semaphore.ts";
import { linkedOutside } from "./linked-folders.ts";
import { kindOf } from "./project-files.ts";

/** Shares blocks with the original where the file system can. A hard link would let a write reach the user's file. */
const CP_FLAGS = ["-RP", ...({ linux: ["--reflink=auto"], darwin: ["-c"] }[process.platform as string] ?? [])];
/** Python compiles a source anew if its time has changed. Node does not care, and a copy without times is faster. */
const flagsFor = (path: string): string[] => (basename(path) === "node_modules" ? CP_FLAGS : [...CP_FLAGS, "-p"]);
/** A cache that the user's tools are rewriting, or that a container has left, does not spoil the rest. */
const HARMLESS = /: (No such file or directory|Permission denied)$/;
const AT_ONCE = Math.min(availableParallelism(), 8);
/** More shares than processes, so that all of these end at about the same time. */
const SHARES = AT_ONCE * 3;
const LARGEST_SHARE = 500;

export interface CopyOrder {
  readonly move: Move;
  /** A place on the same file system, where the copy is made so that it arrives whole or not at all. */
  readonly scratch: string;
  /** Runs `cp` under supervision, and rejects with what it said in English. */
  readonly runCp: (args: readonly string[], cwd: string) => Promise<unknown>;
  readonly signal: AbortSignal;
}

/** Windows has no `cp`. Its links are junctions, which are absolute, so the relocation makes them. */
async function copyOnWindows(source: string, target: string, signal: AbortSignal): Promise<void> {
  const filter = async (path: string): Promise<boolean> => !signal.aborted && !(await lstat(path)).isSymbolicLink();
  await cp(source, target, { recursive: true, preserveTimestamps: true, filter });
}

/** Those of pnpm and of a venv hold nearly all files, so they are shared out in turn. */
const CROWDED = /^(\.pnpm|lib|python[\d.]+t?|site-packages)$/;

async function copyFolder(source: string, target: string, copy: CopyOrder["runCp"]): Promise<void> {
  await mkdir(target, { recursive: true });
  const entries = await readdir(source, { withFileTypes: true });
  const { crowded = [], others = [] } = Object.groupBy(entries, (entry) =>
    entry.isDirectory() && CROWDED.test(entry.name) ? "crowded" : "others",
  );
  const count = Math.max(Math.min(SHARES, Math.ceil(others.length / 20)), Math.ceil(others.length / LARGEST_SHARE));
  const shares = Map.groupBy(others, (_, index) => index % count).values();
  await allOver([
    ...shares.map((share) => copy(["--", ...share.map(({ name }) => name), target], source)),
    ...crowded.map(({ name }) => copyFolder(join(source, name), join(target, name), copy)),
  ]);
}

/** Rejects only when nothing writes any more. */
async function allOver(work: readonly Promise<unknown>[]): Promise<void> {
  const failed = (await Promise.allSettled(work)).find(({ status }) => status === "rejected");
  if (failed) throw (failed as PromiseRejectedResult).reason;
}

/** Returns what `cp` has said of a file that it left out, if there was one. */
async function copyOne(path: string, { move, scratch, runCp, signal }: CopyOrder): Promise<string | undefined> {
  const [from, own] = [move.origins[0]!, gitPathOf(path)];
  const real = linkedOutside(from, path);
  const [source, draft] = [real ?? join(from, path), join(scratch, path)];
  const kind = kindOf(source);
  async function plan() {
    const alone: Entries = kind === "link" ? { files: [], links: [own] } : { files: [own], links: [] };
    const entries = kind === "folder" ? await entriesUnder(source, own, signal) : alone;
    const placeOf = (entry: GitPath): Buffer => (real ? onDisk(real, entry.slice(own.length)) : onDisk(from, entry));
    return planRelocation(move, entries, placeOf, real === undefined ? undefined : { folder: path, real });
  }
  let leftOut: string | undefined;
  const copy: CopyOrder["runCp"] = (args, cwd) =>
    runCp([...flagsFor(path), ...args], cwd).catch((error: unknown) => {
      const lines = messageOf(error).trim().split("\n");
      if (!lines.every((line) => line.startsWith("cp: ") && HARMLESS.test(line))) throw error;
      leftOut = lines[0];
    });
  await mkdir(dirname(draft), { recursive: true });
  const planning = plan();
  const copying =
    process.platform === "win32"
      ? copyOnWindows(source, draft, signal)
      : kind === "folder"
        ? copyFolder(source, draft, copy)
        : cp(source, draft, { preserveTimestamps: true, verbatimSymlinks: true });
  await allOver([planning, copying]);
  signal.throwIfAborted();
  await relocate(scratch, await planning);
  if (foldersAbove(path).some((folder) => kindOf(move.to, folder) === "link")) throw new Error("a link is in its way");
  await mkdir(dirname(join(move.to, path)), { recursive: true });
  if (kindOf(move.to, path) === "link") await rm(join(move.to, path));
  if (kindOf(move.to, path) === undefined) await rename(draft, join(move.to, path));
  return leftOut;
}

/** Copies these paths of the origin, and leads them to the new checkout. Returns a sentence for each that failed. */
export async function copyDependencies(paths: readonly string[], order: CopyOrder): Promise<string[]> {
  const processes = new Semaphore(AT_ONCE);
  const runCp: CopyOrder["runCp"] = (args, cwd) => processes.pass(() => order.runCp(args, cwd), order.signal);
  const failures: string[] = [];
  await removeFolder(order.scratch);
  await Promise.all(
    paths.map((path) =>
      copyOne(path, { ...order, runCp }).then(
        (leftOut) => leftOut && failures.push(`${path} was copied in part: ${leftOut}`),
        (error: unknown) => failures.push(`${path} could not be copied: ${messageOf(error).split("\n")[0]}`),
      ),
    ),
  );
  await removeFolder(order.scratch);
  order.signal.throwIfAborted();
  return failures;
}
