import { constants, existsSync, statSync } from "node:fs";
import { access, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Semaphore } from "../wire/semaphore.ts";
import { changeTimeIn, permissionsIfUnchangedSince } from "./change-times.ts";
import { named } from "./config.ts";
import { git, type GitCaller } from "./git.ts";
import { indexInfoOf } from "./index-entries.ts";
import { contentOf } from "./own-config.ts";
import { type GitPath, inBatches, isStorable, joinRecords, onDisk, splitRecords, statsOf } from "./paths.ts";
import { describeRepository, type Repository, SEEING } from "./repository.ts";
import { copyIndex, seedIndex } from "./seed-index.ts";
import { DiskTooFull, NO_CAPS, requireRoom, type SizeCaps, withinCaps } from "./size-caps.ts";
import type { Snapshot } from "./snapshot.ts";
import { Store } from "./store.ts";

const STATUS = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames"];
const TRACKED_BUT_IGNORED = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"] as const;
/** A store has no commit, so a file that is as its index says counts as added. */
const NOT_AS_INDEXED = /(?<=^|\0)(?!A )(..) ([^\0]+)/g;
const MAX_STATUS_BYTES = 128 * 1024 * 1024;
const AN_HOUR = 3_600_000;

/** Git, on the checkout's files and the store's index. */
type OnFiles = (args: readonly string[], records?: readonly string[]) => Promise<Buffer>;

interface LastSnapshot {
  readonly tree: string;
  readonly excludes: string;
  readonly indexStamp: string;
  /** If it was a new checkout's first: when it began, by the file system's clock, and what it has left out. */
  first?: { readonly time: number; readonly ignored: readonly GitPath[] };
}

interface Shortcuts {
  /** No file has been written in place since the index got its times. */
  readonly trustsTimes?: boolean;
  /** The index has the same entries as the checkout's. */
  readonly isAsTheirs?: boolean;
  /** The checkout has these files, and no others. */
  readonly tree?: string;
}

/** What its maker knows of a new checkout. */
interface NewCheckout extends Pick<Shortcuts, "tree"> {
  readonly isVerbatim: boolean;
  readonly repository?: Repository;
}

interface Survey {
  readonly changed: GitPath[];
  readonly untracked: Set<GitPath>;
  readonly gone: GitPath[];
  readonly ignored: GitPath[];
}

/** Takes the snapshots of one checkout. It only reads the checkout and its `.git`, and runs no program that they name. */
export class Snapshotter {
  readonly top: string;
  readonly folder: string;
  readonly #pathspec: readonly string[];
  readonly #mirror: () => string | undefined;
  readonly #queue = new Semaphore(1);
  #repository: Promise<Repository> | undefined;
  #last: LastSnapshot | undefined;

  /**
   * `own` is the folder of agentctl's state, if that lies in the checkout. The store of a workspace borrows only from its `mirror`,
   * since its agent can delete any other object.
   */
  constructor(top: string, folder: string, own?: string, mirror: () => string | undefined = () => undefined) {
    this.#mirror = mirror;
    this.top = top;
    this.folder = folder;
    this.#pathspec = own === undefined ? [] : ["--", ".", `:(exclude,literal)${own}`];
  }

  repository({ env }: GitCaller): Promise<Repository> {
    return (this.#repository ??= describeRepository(this.top, { env }).catch((error: unknown) => {
      this.#repository = undefined;
      throw error;
    }));
  }

  async store(caller: GitCaller): Promise<Store> {
    const { common, format } = await this.repository(caller);
    return new Store(this.folder, caller, [this.#mirror() ?? common]).create(format);
  }

  /** No snapshot is taken while `work` runs. */
  exclusively<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return this.#queue.pass(work, signal);
  }

  take(caller: GitCaller, caps: SizeCaps): Promise<Snapshot> {
    return this.#resettingOnFailure(caller, () => this.#take(caller, caps));
  }

  /**
   * For a checkout that we have just made, and that nobody else knows yet. Git would read every file that was written in
   * the same second as the index. This snapshot does without that, and so does the next if nothing has changed by then.
   */
  takeFirst(caller: GitCaller, { isVerbatim, tree, repository: known }: NewCheckout): Promise<Snapshot> {
    return this.#resettingOnFailure(caller, async () => {
      if (known) this.#repository = Promise.resolve(known);
      const [repository, store] = [await this.repository(caller), await this.store(caller)];
      await (isVerbatim ? copyIndex(repository, store.path("index")) : seedIndex(store, repository, caller));
      const [{ mtime }, time] = [await stat(store.path("index")), await changeTimeIn(repository.gitDir)];
      try {
        const first = await this.#take(caller, NO_CAPS, { trustsTimes: true, isAsTheirs: isVerbatim, tree });
        if (first.skipped.length === 0) this.#last!.first = { time, ignored: first.ignored };
        return first;
      } finally {
        await utimes(store.path("index"), mtime, mtime);
      }
    });
  }

  #resettingOnFailure(caller: GitCaller, take: () => Promise<Snapshot>): Promise<Snapshot> {
    return this.exclusively(async () => {
      try {
        return await take();
      } catch (error) {
        if (caller.signal?.aborted || error instanceof DiskTooFull) this.#last = undefined;
        else await this.#reset();
        throw error;
      }
    }, caller.signal);
  }

  /** The index may name objects that the user's repository has since pruned, so the next snapshot makes a new one. */
  reset(): Promise<void> {
    return this.exclusively(() => this.#reset());
  }

  async #reset(): Promise<void> {
    this.#last = this.#repository = undefined;
    await rm(join(this.folder, "index"), { force: true });
  }

  async #take(
    caller: GitCaller,
    caps: SizeCaps,
    { trustsTimes, isAsTheirs, tree: known }: Shortcuts = {},
  ): Promise<Snapshot> {
    const [repository, store] = [await this.repository(caller), await this.store(caller)];
    const onFiles: OnFiles = async (args, records) => {
      const later = new Date(Date.now() + AN_HOUR);
      if (trustsTimes) await utimes(store.path("index"), later, later);
      return store.write(
        [...named(repository.settings, SEEING).flatMap((setting) => ["-c", setting.join("=")]), ...args],
        {
          workTree: this.top,
          input: records && joinRecords(records),
          maxBytes: MAX_STATUS_BYTES,
        },
      );
    };
    if (!existsSync(store.path("index"))) this.#last = undefined;
    const last = this.#last;
    // Only this object writes the index, so a lock is what a killed git has left.
    if (!last) await rm(store.path("index.lock"), { force: true });
    const isAgents = this.#mirror() !== undefined && existsSync(store.path("base.json"));
    if (!existsSync(store.path("index")) && !isAgents) await seedIndex(store, repository, caller);
    const excludes = contentOf(join(repository.common, "info/exclude")).toString("latin1");
    if (excludes !== last?.excludes) await writeFile(store.path("info/exclude"), excludes, "latin1");
    const { ino, mtimeMs } = statSync(join(repository.gitDir, "index"), { throwIfNoEntry: false }) ?? {};
    const indexStamp = `${ino} ${mtimeMs}`;

    const takenAt = Date.now();
    const first = excludes === last?.excludes ? last.first : undefined;
    const permissions = first && (await permissionsIfUnchangedSince(this.top, first.time));
    const survey: Survey =
      (known ?? permissions)
        ? { changed: [], untracked: new Set(), gone: [], ignored: [...(first?.ignored ?? [])] }
        : await this.#survey(onFiles, repository);
    const rulesChanged = excludes !== last?.excludes || survey.changed.some((path) => path.endsWith(".gitignore"));
    if (!isAsTheirs && (rulesChanged || indexStamp !== last?.indexStamp))
      await this.#followIgnoreRules(onFiles, caller, survey);
    const { stored, skipped, unstorable } = await this.#weigh(survey, caps, caller.signal);
    const removals = [...survey.gone, ...unstorable, ...skipped.map(([path]) => path)];
    if (removals.length > 0)
      await onFiles(
        ["update-index", "-z", "--index-info"],
        removals.map((path) => indexInfoOf(repository, path, null)),
      );
    if (stored.length > 0) await onFiles(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], stored);
    const tree = last && removals.length + stored.length === 0 ? last.tree : (known ?? (await store.writeTree()));
    this.#last = { tree, excludes, indexStamp };
    return { tree, ignored: survey.ignored, skipped, takenAt, permissions };
  }

  /** A repository inside the checkout counts as its files. Git looks into it once the index has an entry there. */
  async #survey(onFiles: OnFiles, { format }: Repository): Promise<Survey> {
    const anyObject = "1".repeat(format === "sha1" ? 40 : 64);
    for (const entered = new Set<GitPath>(); ;) {
      const survey: Survey = { changed: [], untracked: new Set(), gone: [], ignored: [] };
      const status = (await onFiles([...STATUS, ...this.#pathspec])).toString("latin1");
      for (const [, state, path] of status.matchAll(NOT_AS_INDEXED)) {
        survey[state === "!!" ? "ignored" : state!.endsWith("D") ? "gone" : "changed"].push(path!);
        if (state === "??") survey.untracked.add(path!);
      }
      const nested = survey.changed.filter((path) => path.endsWith("/") && !entered.has(path));
      if (nested.length === 0) return survey;
      for (const path of nested) entered.add(path);
      const placeholders = nested.map((path) => `100644 ${anyObject}\t${path}.agentctl-placeholder`);
      await onFiles(["update-index", "-z", "--index-info"], placeholders);
    }
  }

  /** Git overlooks no file that an index has. Ours is to have an ignored file only while the user's has it. */
  async #followIgnoreRules(onFiles: OnFiles, caller: GitCaller, survey: Survey): Promise<void> {
    const lists = await Promise.all([onFiles(TRACKED_BUT_IGNORED), git(this.top, caller, TRACKED_BUT_IGNORED)]);
    const [ours, theirs] = lists.map((list) => new Set(splitRecords(list))) as [Set<GitPath>, Set<GitPath>];
    const dropped = ours.difference(theirs).difference(new Set(survey.gone));
    const changed = new Set(survey.changed).difference(dropped).union(theirs.difference(ours));
    Object.assign(survey, {
      changed: [...changed],
      gone: [...survey.gone, ...dropped],
      ignored: [...survey.ignored, ...dropped],
    });
  }

  async #weigh({ changed, untracked }: Survey, caps: SizeCaps, signal: AbortSignal | undefined) {
    const look = async (path: GitPath) => {
      const stats = await statsOf(this.top, path);
      const readable = stats?.isFile() ? await this.#isReadable(path) : true;
      const [size, changedAt] = [Number(stats?.size), Number(stats?.ctimeMs)];
      return { path, size, changedAt, isNew: untracked.has(path), storable: stats && isStorable(stats), readable };
    };
    const all = await inBatches(changed, look, signal);
    const stored = new Set(
      withinCaps(
        all.filter(({ storable, readable }) => storable && readable),
        caps,
      ),
    );
    requireRoom(this.folder, [...stored]);
    return {
      stored: [...stored].map(({ path }) => path),
      skipped: all
        .filter((file) => file.storable && !stored.has(file))
        .map(({ path, changedAt }) => [path, changedAt] as const),
      unstorable: all.filter(({ storable }) => !storable).map(({ path }) => path),
    };
  }

  #isReadable(path: GitPath): Promise<boolean> {
    return access(onDisk(this.top, path), constants.R_OK).then(
      () => true,
      () => false,
    );
  }
}
