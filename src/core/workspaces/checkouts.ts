import { hash } from "node:crypto";
import { existsSync, realpathSync, renameSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { Snapshotter } from "../../../adapters/git/snapshotter.ts";
import { removeFolder, Store } from "../../../adapters/git/store.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { removeLayers } from "../../../adapters/sandbox/cache-layers.ts";
import { isWithin } from "../policy/paths.ts";
import type { JobSite } from "./job-site.ts";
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

  constructor(services: CommandServices, jobs: ReadonlyMap<string, JobSite>) {
    this.jobs = jobs;
    this.services = services;
    // Without a home, records last as long as the journal does.
    this.state = realpathSync.native(services.options.state ?? services.options.endpoint.folder);
  }

  snapshotterOf(top: string): Snapshotter {
    const own = isWithin(top, this.state) ? relative(top, this.state) : undefined;
    if (!this.#snapshotters.has(top))
      this.#snapshotters.set(top, new Snapshotter(top, this.#path("checkouts", nameOf(top)), own));
    return this.#snapshotters.get(top)!;
  }

  /** A new journal hands out the same handles again. */
  recordsOf({ id, createdAt }: ConversationRow, caller: GitCaller): Store {
    return new Store(this.#path("conversations", `${id}-${createdAt}`), caller);
  }

  /** Worktrees lie in our state, which may itself lie in a checkout. They are no part of that one. */
  contains(top: string, directory: string): boolean {
    return isWithin(top, directory) && isWithin(this.state, directory) === isWithin(this.state, top);
  }

  async forget(top: string): Promise<void> {
    const snapshotter = this.snapshotterOf(top);
    await snapshotter.exclusively(() => removeFolder(snapshotter.folder));
    this.#snapshotters.delete(top);
  }

  /** Deletes the store of each shared checkout in which no record is open, and the packages that set-ups have fetched. */
  async removeCaches(): Promise<void> {
    const isNeeded = this.jobs.values().some(({ settings }) => settings.sandbox);
    if (!isNeeded) await removeLayers(layersOfProjects(this.state));
    const folder = this.#path("checkouts");
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      const inUse = this.jobs.values().some(({ settings }) => nameOf(settings.recordsIn ?? "") === name);
      if (inUse || !existsSync(join(folder, name)) || existsSync(join(folder, name, "base.json"))) continue;
      // Renamed first, so that a turn which begins now makes a new one.
      const doomed = join(folder, crypto.randomUUID());
      renameSync(join(folder, name), doomed);
      await removeFolder(doomed);
    }
  }

  #path(...names: string[]): string {
    return join(this.state, "checkpoints", ...names);
  }
}
