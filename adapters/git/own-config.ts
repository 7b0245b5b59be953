import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Program } from "../process/supervised.ts";
import type { Environment } from "../process/which.ts";
import { configText, type Setting } from "./config.ts";
import { gitProgram } from "./git.ts";
import type { Repository } from "./repository.ts";
import { Store, type StoreOptions } from "./store.ts";

export interface OwnConfigOptions {
  readonly settings?: readonly Setting[];
  readonly lenders?: readonly string[];
  /** In place of the repository's `info/attributes`. */
  readonly attributes?: string;
}

export const IDENTITY_OF_OURS: readonly Setting[] = [
  ["user.name", "agentctl"],
  ["user.email", "agentctl@agentctl.invalid"],
];

/** An agent can make such a file a link or a pipe. */
export const contentOf = (file: string): Buffer =>
  lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : Buffer.alloc(0);

/**
 * Git on another's refs, index and objects, under a config of ours. So it runs no program that the repository names, whatever
 * key names it. Git takes its config and hooks from GIT_COMMON_DIR, and finds the refs by GIT_DIR all the same.
 */
export class OwnConfig extends Store implements Disposable {
  readonly repository: Repository;

  constructor(scratchIn: Store, repository: Repository, options: OwnConfigOptions = {}) {
    super(scratchIn.newScratch(), scratchIn.caller, options.lenders);
    this.repository = repository;
    const { common, format } = repository;
    const settings: Setting[] = [
      ["core.repositoryformatversion", "1"],
      ["core.logallrefupdates", "true"],
      ["core.safecrlf", "false"],
      ["extensions.objectformat", format],
      ...(existsSync(join(common, "reftable/tables.list")) ? [["extensions.refstorage", "reftable"] as const] : []),
      ...IDENTITY_OF_OURS,
      ...repository.settings,
      ...(options.settings ?? []),
    ];
    for (const name of ["refs", "info"]) mkdirSync(this.path(name), { recursive: true, mode: 0o700 });
    writeFileSync(this.path("config"), configText(settings));
    writeFileSync(this.path("info/attributes"), options.attributes ?? contentOf(join(common, "info/attributes")));
    for (const name of ["info/exclude", "shallow"])
      if (existsSync(join(common, name))) writeFileSync(this.path(name), contentOf(join(common, name)));
  }

  protected override variablesFor(options: StoreOptions): Environment {
    const { top, gitDir, common } = this.repository;
    return {
      ...super.variablesFor({ workTree: top, ...options }),
      GIT_DIR: gitDir,
      GIT_COMMON_DIR: this.folder,
      GIT_OBJECT_DIRECTORY: join(common, "objects"),
      GIT_NO_REPLACE_OBJECTS: "1",
    };
  }

  /** For a command that runs filters, which must be supervised and perhaps confined. */
  program(args: readonly string[], options: StoreOptions = {}): Program {
    // Git LFS installs its hooks whenever it runs, and looks for its objects beside those of the lenders.
    const words = ["-c", `core.hooksPath=${this.path("hooks")}`, ...args];
    const program = gitProgram(this.repository.top, this.caller.env, words);
    const GIT_ALTERNATE_OBJECT_DIRECTORIES = this.lenders.map((lender) => join(lender, "objects")).join(delimiter);
    return { ...program, env: { ...program.env, ...this.variablesFor(options), GIT_ALTERNATE_OBJECT_DIRECTORIES } };
  }

  /** Undefined if the name stands for no commit. */
  async commitAt(name: string): Promise<string | undefined> {
    const args = ["rev-parse", "-q", "--verify", "--end-of-options", `${name}^{commit}`];
    return (await this.text(args, { tolerates: 1 })) || undefined;
  }

  /** The same for several names, in one process. */
  async commitsAt(...names: string[]): Promise<(string | undefined)[]> {
    const input = Buffer.from(names.map((name) => `${name}^{commit}\n`).join(""));
    return (await this.lines(["cat-file", "--batch-check"], { input })).map((line) => /^(\w+) commit /.exec(line)?.[1]);
  }

  /** The full name of the branch that is checked out, if one is. */
  async branch(): Promise<string | undefined> {
    return (await this.text(["symbolic-ref", "-q", "HEAD"], { tolerates: 1 })) || undefined;
  }

  [Symbol.dispose](): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
