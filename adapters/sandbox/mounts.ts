// A policy's paths as bubblewrap's mounts.
import {
  closeSync,
  type Dirent,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, matchesGlob } from "node:path";
import {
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
const SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/** NixOS keeps its programs behind these links. */
const SYSTEM_LINKS = ["/run/current-system", "/run/booted-system", "/run/opengl-driver"];
/** Each mount makes the next one slower. */
const MAX_LISTED_ENTRIES = 300;

export interface Mounts {
  readonly args: readonly string[];
  /** For bubblewrap to inherit. Close them once it has started. */
  readonly descriptors: readonly number[];
  /** The real files and folders that a mount protects, which is lost if one of them is replaced from outside. */
  readonly guarded: readonly string[];
}

export interface MountOrder {
  readonly masks: Masks;
  readonly home: string | undefined;
  /** The folders of PATH. */
  readonly programFolders: readonly string[];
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

/** Programs replace the files in a home all the time, and a mask on a real file would go with it. So the home is rebuilt. */
function withHome(rules: PathRules, path: string | undefined): PathRules {
  if (path === undefined || path === "/" || ruleFor(rules, path).access !== "read") return rules;
  if (entriesOf(path).length > MAX_LISTED_ENTRIES) return rules;
  return overlay(rules, [{ path, access: "read", why: "system", scratch: [] }]);
}

class MountList implements Mounts {
  readonly #rules: PathRules;
  readonly #order: MountOrder;
  /** The folders whose entries are the sandbox's own, and not the real folder's. */
  readonly #rebuilt = new Set<string>();
  readonly #sealed: string[] = [];
  readonly args = [...SYSTEM];
  readonly descriptors: number[] = [];
  readonly guarded: string[] = [];

  constructor(rules: PathRules, order: MountOrder) {
    [this.#rules, this.#order] = [rules, order];
    if (rules.some(({ path, scratch }) => path === order.home && scratch)) this.#sealed.push(order.home!);
  }

  add(rule: PathRule): void {
    const { path, access, placeholder } = rule;
    const inRebuilt = this.#rebuilt.has(dirname(path));
    const above = ruleAbove(this.#rules, rule)!;
    const descriptor = openExactly(path, above.access === "write");
    const protects = access === "hidden" ? isVisible(above) : access === "read" && above.access === "write";
    // A link takes no mount, so the agent can replace it. That is at least noticed.
    if (protects && !inRebuilt && (descriptor !== undefined || isLink(path))) this.guarded.push(path);
    if (descriptor !== undefined) this.#mount(rule, descriptor);
    else if (inRebuilt && placeholder && !isLink(path)) this.#reserve(rule);
  }

  #reserve({ path, placeholder }: PathRule): void {
    if (placeholder === "folder") this.#emptyFolder(path);
    else this.args.push("--ro-bind", this.#order.masks[path.endsWith(".json") ? "emptyJson" : "empty"], path);
  }

  #mount(rule: PathRule, descriptor: number): void {
    const { path, access, scratch } = rule;
    const standsIn = access === "read" && (basename(path) === REGISTER || isPlaceholder(path));
    if (isVisible(rule) && !scratch && !standsIn) {
      this.args.push(
        access === "write" ? "--bind-fd" : "--ro-bind-fd",
        `${FIRST_INHERITED + this.descriptors.length}`,
        path,
      );
      this.descriptors.push(descriptor);
    } else {
      const isFolder = fstatSync(descriptor).isDirectory();
      closeSync(descriptor);
      if (scratch) this.#rebuild(rule);
      else if (standsIn) this.args.push("--ro-bind", this.#order.masks.ignoredFolder, path);
      else if (access === "private") this.args.push("--tmpfs", path);
      else if (isFolder) this.#emptyFolder(path);
      else this.args.push("--ro-bind", this.#order.masks.unreadable, path);
    }
  }

  /** Version managers such as fnm put a link on PATH that lies in a private folder. */
  addLinksTo(folders: readonly string[]): void {
    const firstLinkOn = (path: string): string | undefined =>
      path === dirname(path) ? undefined : (firstLinkOn(dirname(path)) ?? (isLink(path) ? path : undefined));
    for (const link of new Set(folders.filter((folder) => isAbsolute(folder) && existsSync(folder)).map(firstLinkOn)))
      if (link !== undefined && ruleFor(this.#rules, link).access === "private")
        this.args.push("--symlink", realpathSync.native(link), link);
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
  const { home, ownSocket } = order;
  // A read-only mount leaves a socket usable, and behind one there may be Docker, a session bus or another supervisor.
  const sockets = listeningSockets().filter((path) => path !== ownSocket && isVisible(ruleFor(paths, path)));
  const masked = sockets.map((path): PathRule => ({ path, access: "hidden", why: "keys" }));
  const rules = withPinnedFolders(withHome(overlay(paths, masked), home));
  const list = new MountList(rules, order);
  try {
    for (const rule of rules.slice(1)) list.add(rule);
    list.addLinksTo([...SYSTEM_LINKS, ...order.programFolders]);
  } catch (error) {
    list.descriptors.forEach((descriptor) => closeSync(descriptor));
    throw error;
  }
  const { args, descriptors, guarded } = list.seal();
  return { args, descriptors, guarded: guarded.filter((path) => !sockets.includes(path)) };
}
