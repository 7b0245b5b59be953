import { hash } from "node:crypto";
import { existsSync, realpathSync, renameSync } from "node:fs";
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
  readonly #queues = new Map<string, Semaphore>();

  constructor(services: CommandServices, jobs: ReadonlyMap<string, JobSite>) {
    this.jobs = jobs;
    this.services = services;
    // Without a home, records last as long as the journal does.
    this.state = realpathSync.native(services.options.state ?? services.options.endpoint.folder);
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

  /** A new journal hands out the same handles again. */
  recordsOf({ id, createdAt }: Pick<ConversationRow, "id" | "createdAt">, caller: GitCaller): Store {
    return new Store(this.#path("conversations", `${id}-${createdAt}`), caller);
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

  #path(...names: string[]): string {
    return join(this.state, "checkpoints", ...names);
  }
}
