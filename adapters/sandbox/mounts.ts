// A policy's paths as bubblewrap's mounts.
import {
  closeSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, matchesGlob } from "node:path";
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
import { listeningSockets } from "./sockets.ts";

const O_PATH = 0o10000000;
const SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/** Each mount makes the next one slower. */
const MAX_LISTED_ENTRIES = 300;

export interface Mounts {
  readonly args: readonly string[];
  /** For bubblewrap to inherit. Close them once it has started. */
  readonly descriptors: readonly number[];
  /** The real files and folders that a mount protects, which is lost if one of them is replaced from outside. */
  readonly guarded: readonly string[];
}

/** Files of our own, to be seen in the place of others. */
export interface Masks {
  readonly unreadable: string;
  readonly empty: string;
  /** For a placeholder. `git clean` and `git stash -u` would fail on an empty folder that they cannot remove. */
  readonly ignoredFolder: string;
}

export function makeMasks(folder: string): Masks {
  const masks = {
    unreadable: join(folder, "hidden"),
    empty: join(folder, "empty"),
    ignoredFolder: join(folder, "ignored"),
  };
  writeFileSync(masks.unreadable, "", { mode: 0 });
  writeFileSync(masks.empty, "");
  mkdirSync(masks.ignoredFolder);
  writeFileSync(join(masks.ignoredFolder, ".gitignore"), "*\n");
  return masks;
}

/** An agent can swap a folder for a link at any time. So a mount takes a descriptor that is known to be of this very path. */
function openExactly(path: string): number | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(path, O_PATH);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP", "EACCES"].includes((error as NodeJS.ErrnoException).code!)) return undefined;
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
    if (above?.access !== "write") continue;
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
  readonly #masks: Masks;
  /** The folders whose entries are the sandbox's own, and not the real folder's. */
  readonly #rebuilt = new Set<string>();
  readonly #sealed: string[] = [];
  readonly args = [...SYSTEM];
  readonly descriptors: number[] = [];
  readonly guarded: string[] = [];

  constructor(rules: PathRules, masks: Masks, home: string | undefined) {
    [this.#rules, this.#masks] = [rules, masks];
    if (rules.some(({ path, scratch }) => path === home && scratch)) this.#sealed.push(home!);
  }

  add(rule: PathRule): void {
    const { path, access, scratch, placeholder } = rule;
    const descriptor = openExactly(path);
    const inRebuilt = this.#rebuilt.has(dirname(path));
    const above = ruleAbove(this.#rules, rule)!;
    const protects = access === "hidden" ? isVisible(above) : access === "read" && above.access === "write";
    // A link takes no mount, so the agent can replace it. That is at least noticed.
    if (protects && !inRebuilt && (descriptor !== undefined || isLink(path))) this.guarded.push(path);
    if (descriptor === undefined) {
      if (isLink(path)) return;
      if (inRebuilt && placeholder === "folder") this.#emptyFolder(path);
      else if (inRebuilt && placeholder) this.args.push("--ro-bind", this.#masks.empty, path);
      return;
    }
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
      if (scratch) this.#rebuild(path, entriesOf(path), scratch);
      else if (standsIn) this.args.push("--ro-bind", this.#masks.ignoredFolder, path);
      else if (access === "private") this.args.push("--tmpfs", path);
      else if (isFolder) this.#emptyFolder(path);
      else this.args.push("--ro-bind", this.#masks.unreadable, path);
    }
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

  #rebuild(folder: string, entries: readonly Entry[], leftOut: readonly string[] = []): void {
    this.#rebuilt.add(folder);
    this.args.push("--tmpfs", folder);
    for (const { name, link } of entries) {
      const path = join(folder, name);
      if (
        leftOut.some((pattern) => matchesGlob(name, pattern)) ||
        (link === undefined && this.#rules.some((rule) => rule.path === path))
      )
        continue;
      this.args.push(...(link === undefined ? ["--ro-bind-try", path] : ["--symlink", link]), path);
    }
  }
}

interface Entry {
  readonly name: string;
  readonly link: string | undefined;
}

function entriesOf(folder: string): Entry[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => !entry.isSocket())
      .map((entry) => ({
        name: entry.name,
        link: entry.isSymbolicLink() ? readlinkSync(join(folder, entry.name)) : undefined,
      }));
  } catch {
    return [];
  }
}

export function mountsFor(
  paths: PathRules,
  masks: Masks,
  home: string | undefined,
  ownSocket: string | undefined,
): Mounts {
  // A read-only mount leaves a socket usable, and behind one there may be Docker, a session bus or another supervisor.
  const sockets = listeningSockets().filter((path) => path !== ownSocket && isVisible(ruleFor(paths, path)));
  const masked = sockets.map((path): PathRule => ({ path, access: "hidden", why: "keys" }));
  const rules = withPinnedFolders(withHome(overlay(paths, masked), home));
  const list = new MountList(rules, masks, home);
  try {
    for (const rule of rules.slice(1)) list.add(rule);
  } catch (error) {
    list.descriptors.forEach((descriptor) => closeSync(descriptor));
    throw error;
  }
  const { args, descriptors, guarded } = list.seal();
  return { args, descriptors, guarded: guarded.filter((path) => !sockets.includes(path)) };
}
