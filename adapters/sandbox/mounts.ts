// A policy's paths as bubblewrap's mounts.
import { closeSync, type Dirent, existsSync, fstatSync, lstatSync, openSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, join, matchesGlob } from "node:path";
import {
  covers,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleAbove,
  ruleFor,
} from "../../machines/domain/sandbox.ts";
import { isPlaceholder, REGISTER } from "../files/placeholders.ts";
import { FIRST_INHERITED } from "../process/launch.ts";
import type { Masks } from "./masks.ts";
import { listeningSockets } from "./sockets.ts";

const O_PATH = 0o10000000;
const DEVICES = ["--dev", "/dev", "--proc", "/proc"];

export interface Mounts {
  readonly args: readonly string[];
  /** For bubblewrap to inherit. Close them once it has started. */
  readonly descriptors: readonly number[];
  /** The real files and folders that a mount protects, which is lost if one of them is replaced from outside. */
  readonly guarded: PathRules;
}

export interface MountOrder {
  readonly masks: Masks;
  /** Each path with a file of ours: to copy there, or to show in place of the real one. */
  readonly files: readonly (readonly [path: string, source: string])[];
  readonly replaced: MountOrder["files"];
  /** The arguments that mount a cache. */
  readonly cacheAt: (path: string, exists: boolean) => string[];
  readonly ownSocket: string | undefined;
  /** Makes a new folder with a copy of this sign-in. */
  readonly folderWithCopyOf: (signIn: string) => string;
}

/** An agent can swap a folder for a link at any time. So a mount takes a descriptor that is known to be of this very path. */
function openExactly(path: string, inWritable: boolean): number | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(path, O_PATH);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    // An agent could close a folder to us, so that the next sandbox protects nothing in it.
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(code) || (code === "EACCES" && !inWritable)) return undefined;
    throw error;
  }
  if (readlinkSync(`/proc/self/fd/${descriptor}`) === path) return descriptor;
  closeSync(descriptor);
  return undefined;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** A mount cannot be renamed. Its folders must be mounts too, or they could be moved aside with it. */
function withPinnedFolders(rules: PathRules): PathRules {
  const pins = new Map<string, PathRule>();
  for (const rule of rules) {
    const above = ruleAbove(rules, rule);
    if (above?.access !== "write" || !(existsSync(rule.path) || isLink(rule.path))) continue;
    for (let path = dirname(rule.path); path !== above.path; path = dirname(path))
      pins.set(path, { path, access: "write", why: above.why });
  }
  return [...rules, ...pins.values()].toSorted((a, b) => a.path.length - b.path.length);
}

class MountList implements Mounts {
  readonly #rules: PathRules;
  readonly #order: MountOrder;
  /** The folders whose entries are the sandbox's own, and not the real folder's. */
  readonly #rebuilt = new Set<string>();
  readonly #links = new Set<string>();
  readonly #sealed: string[] = [];
  readonly args: string[];
  readonly descriptors: number[] = [];
  readonly guarded: PathRule[] = [];

  constructor(rules: PathRules, order: MountOrder) {
    [this.#rules, this.#order] = [rules, order];
    this.args = [...(isVisible(rules[0]!) ? ["--ro-bind", "/", "/"] : []), ...DEVICES];
    this.#sealed.push("/");
  }

  add(rule: PathRule): void {
    const { path, access, placeholder } = rule;
    const inRebuilt = this.#rebuilt.has(dirname(path));
    const above = ruleAbove(this.#rules, rule)!;
    // In a hidden folder, there is nothing to hide.
    if (access === "hidden" && above.access === "hidden" && rule.leadsTo === undefined) return;
    if (rule.link !== undefined) return this.#link(path, rule.link);
    const descriptor = openExactly(path, above.access === "write");
    const protects = access === "hidden" ? isVisible(above) : access === "read" && above.access === "write";
    // A link takes no mount, so the agent can replace it. That is at least noticed.
    if (protects && !inRebuilt && (descriptor !== undefined || isLink(path))) this.guarded.push(rule);
    if (descriptor !== undefined) this.#mount(rule, descriptor);
    else if (inRebuilt && placeholder && !isLink(path)) this.#reserve(rule);
    else if (rule.cache && !isVisible(above)) this.args.push(...this.#order.cacheAt(path, false));
    else if (access === "private" && !isVisible(above)) this.args.push("--tmpfs", path);
  }

  /** What a sandbox starts with in its private folders. */
  addOwnFiles(): void {
    for (const [path, source] of this.#order.files) {
      const rule = ruleFor(this.#rules, path);
      const isLeftOut = rule.path === dirname(path) && rule.scratch?.some((one) => matchesGlob(basename(path), one));
      if ((isVisible(rule) && !isLeftOut) || rule.cache || rule.path === path || this.#links.has(path)) continue;
      this.args.push("--file", this.#inherit(openSync(source, "r")), path);
    }
    for (const [path, source] of this.#order.replaced) {
      if (!isVisible(ruleFor(this.#rules, path))) continue;
      this.args.push("--ro-bind", source, path);
      this.guarded.push({ path, access: "hidden", why: "keys" });
    }
  }

  #inherit(descriptor: number): string {
    return `${FIRST_INHERITED + this.descriptors.push(descriptor) - 1}`;
  }

  #link(path: string, target: string): void {
    // In a folder that shows, the real link is there already.
    if (this.#links.has(path) || isVisible(ruleFor(this.#rules, dirname(path)))) return;
    this.#links.add(path);
    this.args.push("--symlink", target, path);
  }

  #reserve({ path, placeholder }: PathRule): void {
    if (placeholder === "folder") this.#emptyFolder(path);
    else this.args.push("--ro-bind", this.#order.masks[path.endsWith(".json") ? "emptyJson" : "empty"], path);
  }

  #mount(rule: PathRule, descriptor: number): void {
    const { path, access, scratch } = rule;
    const standsIn = access === "read" && (basename(path) === REGISTER || isPlaceholder(path));
    if (isVisible(rule) && !scratch && !standsIn)
      this.args.push(access === "write" ? "--bind-fd" : "--ro-bind-fd", this.#inherit(descriptor), path);
    else {
      const isFolder = fstatSync(descriptor).isDirectory();
      closeSync(descriptor);
      if (scratch) this.#rebuild(rule);
      else if (standsIn) this.args.push("--ro-bind", this.#order.masks.ignoredFolder, path);
      else if (rule.cache) this.args.push(...this.#order.cacheAt(path, isFolder));
      else if (rule.leadsTo !== undefined) this.#leadTo(path, rule.leadsTo);
      else if (access === "private") this.args.push("--tmpfs", path);
      else if (isFolder) this.#emptyFolder(path);
      else this.args.push("--ro-bind", this.#order.masks.unreadable, path);
    }
  }

  /** Links and not one mount, since some of what lies there may show as it is. Git would take the links for changed files. */
  #leadTo(path: string, folder: string): void {
    this.#emptyFolder(path);
    const isTaken = (name: string): boolean =>
      this.#rules.some((rule) => isVisible(rule) && covers(join(path, name), rule.path));
    for (const { name } of entriesOf(folder))
      if (name !== ".git" && !isTaken(name)) this.#link(join(path, name), join(folder, name));
  }

  /** Last, since mount points had to be made in them. */
  seal(): this {
    this.args.push(...this.#sealed.flatMap((path) => ["--remount-ro", path]));
    return this;
  }

  #emptyFolder(path: string): void {
    this.args.push("--tmpfs", path);
    this.#sealed.push(path);
  }

  #rebuild({ path: folder, scratch = [], signIn }: PathRule): void {
    this.#rebuilt.add(folder);
    const start = signIn === undefined ? ["--tmpfs"] : ["--bind", this.#order.folderWithCopyOf(join(folder, signIn))];
    this.args.push(...start, folder);
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (entry.name === signIn || scratch.some((pattern) => matchesGlob(entry.name, pattern))) continue;
      if (entry.isSymbolicLink()) this.args.push("--symlink", readlinkSync(path), path);
      else if (!this.#rules.some((rule) => rule.path === path)) this.args.push("--ro-bind-try", path, path);
    }
  }
}

function entriesOf(folder: string): Dirent[] {
  return existsSync(folder) ? readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isSocket()) : [];
}

export function mountsFor(paths: PathRules, order: MountOrder): Mounts {
  const { ownSocket } = order;
  // A read-only mount leaves a socket usable, and behind one there may be Docker, a session bus or another supervisor.
  const sockets = listeningSockets().filter((path) => path !== ownSocket && isVisible(ruleFor(paths, path)));
  const masked = sockets.map((path): PathRule => ({ path, access: "hidden", why: "keys" }));
  const rules = withPinnedFolders(overlay(paths, masked));
  const list = new MountList(rules, order);
  try {
    for (const rule of rules.slice(1)) list.add(rule);
    list.addOwnFiles();
  } catch (error) {
    list.descriptors.forEach((descriptor) => closeSync(descriptor));
    throw error;
  }
  const { args, descriptors, guarded } = list.seal();
  return { args, descriptors, guarded: guarded.filter(({ path }) => !sockets.includes(path)) };
}
