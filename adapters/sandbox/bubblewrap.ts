import { closeSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { overlay, type PathRules, ruleAbove } from "../../machines/domain/sandbox.ts";
import { hold, isPlaceholder, makePlaceholder, newHolderIn, REGISTER, release } from "../files/placeholders.ts";
import type { Program } from "../process/launch.ts";
import type { Confinement, SandboxBackend, SandboxOrder, SandboxSupport } from "./backend.ts";
import { type Bridge, bridgesFor, bridgingFirst, listenOn } from "./bridges.ts";
import { findPrograms, ISOLATION, probeBubblewrap, type Programs, takesOverlayWrites } from "./bubblewrap-probe.ts";
import { madeIn, overlayArgs } from "./cache-layers.ts";
import { environmentInside } from "./environment.ts";
import { makeMasks, type Masks } from "./masks.ts";
import { type MountOrder, mountsFor } from "./mounts.ts";
import { keepSignInCopy } from "./sign-in-copy.ts";
import { watchGuarded } from "./watch-guarded.ts";

/** Bubblewrap itself starts outside, so these must reach only what it starts. */
const LOADER_VARIABLES = /^(LD_|GCONV_PATH$)/;

function isReal(path: string): boolean {
  try {
    return realpathSync.native(path) === path;
  } catch {
    return false;
  }
}

class BubblewrapSandbox implements Confinement {
  readonly #order: SandboxOrder;
  readonly #programs: Programs;
  readonly #bridges: readonly [Bridge, ...Bridge[]];
  readonly #masks: Masks;
  readonly #holders: string[] = [];
  /** What ends the watches for its latest processes. */
  readonly #watches: (() => void)[] = [];
  #own: Pick<MountOrder, "files" | "replaced"> = { files: [], replaced: [] };
  #hasOverlays = false;
  #rules: PathRules;

  constructor(order: SandboxOrder, programs: Programs) {
    [this.#order, this.#programs, this.#rules] = [order, programs, order.policy.paths];
    this.#bridges = bridgesFor(order);
    this.#masks = makeMasks(order.folder);
  }

  async open({ program, hasOverlays }: SandboxSupport): Promise<void> {
    const { policy, layers, files, replaced, folder } = this.#order;
    const hasCaches = policy.paths.some(({ cache }) => cache);
    this.#hasOverlays = hasCaches && hasOverlays && (await takesOverlayWrites(program, dirname(layers.written)));
    const stored = (texts: SandboxOrder["files"], name: string) =>
      Object.entries(texts).map(([path, text], index) => {
        writeFileSync(join(folder, `${name}-${index}`), text);
        return [path, join(folder, `${name}-${index}`)] as const;
      });
    this.#own = { files: stored(files, "file"), replaced: stored(replaced, "replaced") };
    for (const bridge of this.#bridges) await listenOn(bridge);
    this.#reserveNames();
  }

  /** Makes the placeholders, and holds those of other sandboxes that it would mount on. */
  #reserveNames(): void {
    const { policy, onHolders } = this.#order;
    const reserved = policy.paths.filter(
      (rule) =>
        rule.access !== "write" &&
        ruleAbove(policy.paths, rule)?.access === "write" &&
        isReal(dirname(rule.path)) &&
        (rule.placeholder ?? isPlaceholder(rule.path)),
    );
    const folders = [...new Set(reserved.map(({ path }) => dirname(path)))];
    this.#holders.push(...folders.map(newHolderIn));
    onHolders(this.#holders);
    this.#holders.forEach(hold);
    for (const { path, placeholder } of reserved)
      makePlaceholder(path, typeof placeholder === "object" ? placeholder.text : undefined);
    this.#rules = overlay(
      policy.paths,
      folders.map((folder) => ({ path: join(folder, REGISTER), access: "read", why: "agentctl" })),
    );
  }

  confine({ command, args, cwd, env, beside }: Program): Program {
    const { policy, socket, layers, onLifted } = this.#order;
    if (!beside) this.#endWatches();
    const mounts = mountsFor(this.#rules, {
      masks: this.#masks,
      ...this.#own,
      cacheAt: (path, exists) =>
        this.#hasOverlays
          ? overlayArgs({ ...layers, written: beside ? `${layers.written}-beside` : layers.written }, path, exists)
          : ["--bind", madeIn(layers.shared, path), path],
      ownSocket: socket,
      folderWithCopyOf: (signIn) => this.#folderWithCopyOf(signIn),
    });
    queueMicrotask(() => mounts.descriptors.forEach((descriptor) => closeSync(descriptor)));
    this.#watches.push(watchGuarded(mounts.guarded, onLifted));

    const inside = Object.entries(environmentInside(env, this.#bridges[0].port, policy, "/tmp"));
    const { loader = [], others = [] } = Object.groupBy(inside, ([name]) =>
      LOADER_VARIABLES.test(name) ? "loader" : "others",
    );
    const settings = loader.flatMap(([name, value]) => (value === undefined ? [] : ["--setenv", name, value]));
    return {
      command: this.#programs.bwrap,
      args: [
        ...ISOLATION,
        ...mounts.args,
        ...this.#bridges.flatMap((bridge) => ["--ro-bind", bridge.socket, bridge.socketInside]),
        ...settings,
        "--chdir",
        cwd,
        "--",
        ...bridgingFirst(this.#programs.socat, this.#bridges),
        command,
        ...args,
      ],
      cwd: "/",
      env: Object.fromEntries(others),
      descriptors: mounts.descriptors,
    };
  }

  close(): void {
    this.#endWatches();
    for (const { server } of this.#bridges) server.close();
    this.#holders.forEach(release);
  }

  #endWatches(): void {
    for (const end of this.#watches.splice(0)) end();
  }

  /** New for each process, since bubblewrap would follow the links that an earlier one has left there. */
  #folderWithCopyOf(signIn: string): string {
    const folder = mkdtempSync(join(this.#order.folder, "home-"));
    this.#watches.push(keepSignInCopy(signIn, folder));
    return folder;
  }
}

export const bubblewrap: SandboxBackend = {
  probe: probeBubblewrap,
  async open(order, searchPath) {
    const sandbox = new BubblewrapSandbox(order, findPrograms(searchPath));
    try {
      await sandbox.open(await probeBubblewrap(searchPath));
      return sandbox;
    } catch (error) {
      sandbox.close();
      throw error;
    }
  },
};
