import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import { delimiter, join } from "node:path";
import { removeFolder } from "../files/remove-folder.ts";
import type { Environment } from "../process/which.ts";
import { type GitCaller, type GitOptions, runGit } from "./git.ts";
import type { ObjectFormat } from "./repository.ts";

/** A store keeps the bytes that are on the disk. No project can make it convert them, or run a program on them. */
export const AS_ON_THE_DISK = "* -text -filter -ident -working-tree-encoding !diff\n";
const CORE = ["bare = true", "repositoryFormatVersion = 1", "compression = 1", "bigFileThreshold = 32m"];

export interface StoreOptions extends GitOptions {
  readonly workTree?: string;
  readonly index?: string;
}

export { removeFolder };

/** A bare repository of our own, which neither the user's settings nor a project's reach. */
export class Store {
  readonly folder: string;
  readonly caller: GitCaller;
  readonly lenders: readonly string[];

  /** `lenders` are other folders of git, whose objects this store may read. */
  constructor(folder: string, { env, signal }: GitCaller, lenders: readonly string[] = []) {
    const foreign = Object.entries(env).filter(([name]) => !name.startsWith("GIT_"));
    this.folder = folder;
    this.caller = { env: Object.fromEntries(foreign), signal };
    this.lenders = lenders;
  }

  /** By hand, since `git init` would cost each first turn a process. HEAD comes last, and a kill can leave it empty. */
  async create(format: ObjectFormat): Promise<this> {
    if (statSync(this.path("HEAD"), { throwIfNoEntry: false })?.size) return this;
    for (const name of ["objects/pack", "refs", "info"]) mkdirSync(this.path(name), { recursive: true, mode: 0o700 });
    writeFileSync(this.path("config"), ["[core]", ...CORE, "[extensions]", `objectFormat = ${format}`, ""].join("\n"));
    writeFileSync(this.path("info/attributes"), AS_ON_THE_DISK);
    writeFileSync(this.path("HEAD"), "ref: refs/heads/unused\n");
    return this;
  }

  format(): ObjectFormat {
    return /objectformat = "?sha256/i.test(readFileSync(this.path("config"), "utf8")) ? "sha256" : "sha1";
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  /** Sees no lender. Given an object that a lender has, git would touch that one's file and store no copy. */
  write(args: readonly string[], options: StoreOptions = {}): Promise<Buffer> {
    const env = this.variablesFor(options);
    return runGit(env.GIT_WORK_TREE ?? this.folder, this.caller, args, { ...options, env });
  }

  protected variablesFor({ workTree, index, env }: StoreOptions): Environment {
    const place = { GIT_DIR: this.folder, GIT_WORK_TREE: workTree, GIT_INDEX_FILE: index };
    return { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1", ...env, ...place };
  }

  read(args: readonly string[], options?: StoreOptions): Promise<Buffer> {
    const borrowed = this.lenders.map((lender) => JSON.stringify(join(lender, "objects"))).join(delimiter);
    return this.write(args, { ...options, env: { ...options?.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: borrowed } });
  }

  /** What `read` gives, without its last line break. */
  async text(args: readonly string[], options?: StoreOptions): Promise<string> {
    return (await this.read(args, options)).toString().trimEnd();
  }

  async lines(args: readonly string[], options?: StoreOptions): Promise<string[]> {
    return (await this.text(args, options)).split("\n").filter(Boolean);
  }

  async writeTree(index?: string): Promise<string> {
    return (await this.write(["write-tree", "--missing-ok"], { index })).toString().trim();
  }

  newScratch(): string {
    return this.path(`scratch-${randomBytes(6).toString("hex")}`);
  }

  /** Lends `use` a path for a file or a folder, and removes what is there afterwards. */
  async withScratch<Result>(use: (path: string) => Promise<Result>): Promise<Result> {
    const path = this.newScratch();
    try {
      return await use(path);
    } finally {
      await removeFolder(path);
    }
  }

  async load<Value>(name: string): Promise<Value | undefined> {
    const file = this.path(`${name}.json`);
    return existsSync(file) ? (JSON.parse(await readFile(file, "utf8")) as Value) : undefined;
  }

  save(name: string, value: object): Promise<void> {
    return this.withScratch(async (draft) => {
      await writeFile(draft, JSON.stringify(value));
      await rename(draft, this.path(`${name}.json`));
    });
  }

  forget(name: string): Promise<void> {
    return rm(this.path(`${name}.json`), { force: true });
  }
}
