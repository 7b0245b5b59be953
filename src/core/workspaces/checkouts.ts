import { hash } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { Snapshotter } from "../../../adapters/git/snapshotter.ts";
import { removeFolder, Store } from "../../../adapters/git/store.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { removeLayers } from "../../../adapters/sandbox/cache-layers.ts";
import { Semaphore } from "../../../adapters/wire/semaphore.ts";
import { isWithin } from "../policy/paths.ts";
import { copiesIn } from "./copies/copy.ts";
import type { JobSite } from "./job-site.ts";
import { recordsFolderOf, stateOf } from "./record-folders.ts";
import type { CommandServices } from "./run-command.ts";
import { layersOfProjects } from "./sandbox/layer-folders.ts";

const nameOf = (top: string): string => hash("sha256", top).slice(0, 24);

/**
 * Where checkpoints are kept. Each checkout has a store for its snapshots, which for a shared one is only a cache.
 * Each conversation has a store with the records of its turns, and with all the content that they need.
 */
export class Checkouts {
  readonly services: CommandServices;
  /** The unsettled ones. */
  readonly jobs: ReadonlyMap<string, JobSite>;
  readonly state: string;
  readonly #snapshotters = new Map<string, Snapshotter>();
  readonly #queues = new Map<string, Semaphore>();
  readonly #turns = new Map<string, { readonly queue: Semaphore; users: number }>();

  constructor(services: CommandServices, jobs: ReadonlyMap<string, JobSite>) {
    this.jobs = jobs;
    this.services = services;
    this.state = stateOf(services.options);
  }

  snapshotterOf(top: string): Snapshotter {
    const own = isWithin(top, this.state) ? relative(top, this.state) : undefined;
    const mirror = (): string | undefined => this.workspaceWithTop(top)?.settings.mirrors?.[0];
    if (!this.#snapshotters.has(top))
      this.#snapshotters.set(top, new Snapshotter(top, this.#path("checkouts", nameOf(top)), own, mirror));
    return this.#snapshotters.get(top)!;
  }

  workspaceWithTop(top: string): WorkspaceRow | undefined {
    const workspace = this.services.journal.workspaces.around(top);
    return workspace?.path === top ? workspace : undefined;
  }

  /** What we do to one workspace takes turns. */
  queueOf(top: string): Semaphore {
    if (!this.#queues.has(top)) this.#queues.set(top, new Semaphore(1));
    return this.#queues.get(top)!;
  }

  /** Work under one key takes turns. */
  async inTurn<Result>(key: string, work: () => Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
    const turns = this.#turns.get(key) ?? { queue: new Semaphore(1), users: 0 };
    this.#turns.set(key, turns);
    turns.users++;
    try {
      return await turns.queue.pass(work, signal);
    } finally {
      if (--turns.users === 0) this.#turns.delete(key);
    }
  }

  recordsOf(conversation: Pick<ConversationRow, "id" | "createdAt">, caller: GitCaller): Store {
    return new Store(recordsFolderOf(this.state, conversation), caller);
  }

  async forget(top: string): Promise<void> {
    const snapshotter = this.snapshotterOf(top);
    await snapshotter.exclusively(() => removeFolder(snapshotter.folder));
    this.#snapshotters.delete(top);
    this.#queues.delete(top);
  }

  /** Deletes the store of each shared checkout in which no record is open, and the packages that set-ups have fetched. */
  async removeCaches(): Promise<void> {
    const isNeeded = this.jobs.values().some(({ settings }) => settings.sandbox);
    if (!isNeeded) await removeLayers(layersOfProjects(this.state));
    await this.#removeLeftCopies();
    const folder = this.#path("checkouts");
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      const { workspaces } = this.services.journal;
      const tops = [
        ...this.jobs.values().map(({ settings }) => settings.recordsIn),
        ...workspaces.beingMade().map(({ path }) => path),
      ];
      const isWorkspaces = ["base.json", "workspace.json"].some((file) => existsSync(join(folder, name, file)));
      if (isWorkspaces || !existsSync(join(folder, name)) || tops.some((top) => nameOf(top ?? "") === name)) continue;
      // Renamed first, so that a turn which begins now makes a new one.
      const doomed = join(folder, crypto.randomUUID());
      renameSync(join(folder, name), doomed);
      await removeFolder(doomed);
    }
  }

  /** A workspace's goes with it. Any other goes when it has served, unless the supervisor was killed. */
  async #removeLeftCopies(): Promise<void> {
    const folder = copiesIn(this.state);
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      const isWorkspaces = ["worktrees", "clones"].some((kind) =>
        existsSync(join(this.state, kind, name.replace(/\.store$/, ""))),
      );
      if (!isWorkspaces && this.jobs.size + this.#turns.size === 0) await removeFolder(join(folder, name));
    }
  }

  #path(...names: string[]): string {
    return join(this.state, "checkpoints", ...names);
  }
}
