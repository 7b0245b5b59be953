import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { filesIn } from "../../support/repo.ts";

/** Every line is a token such as `<user7>`, which is written once. */
export const tokenList = (text) => text.match(/<[a-zA-Z]+\d+>/g) ?? [];
export const tokensIn = (files) => new Set(tokenList(Object.values(files).join()));

let seconds = 1_700_000_000;

/** A folder with a repository, as its user or its agent handles it. */
export class Checkout {
  constructor(top, env, origin) {
    Object.assign(this, { top, env, origin });
  }

  #run(args) {
    // No two commits are written in the same second, as in life.
    const env = { ...this.env, GIT_AUTHOR_DATE: `${++seconds} +0000` };
    return spawnSync("git", args, { cwd: this.top, env, encoding: "utf8" });
  }

  tries = (...args) => this.#run(args).status === 0;

  git(...args) {
    const { status, stdout, stderr } = this.#run(args);
    if (status !== 0) throw new Error(`git ${args.join(" ")} in ${this.top}: ${stderr}`);
    return stdout.trim();
  }

  lines = (...args) => this.git(...args).match(/.+/g) ?? [];
  path = (name) => join(this.top, name);
  has = (name) => existsSync(this.path(name));
  read = (name) => readFileSync(this.path(name), "utf8");
  files = () => (existsSync(this.top) ? filesIn(this.top) : {});
  tokens = () => tokensIn(this.files());
  submodule = () => (this.has("sub/.git") ? new Checkout(this.path("sub"), this.env) : undefined);
  isRebasing = () => this.has(".git/rebase-merge");

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  /** The text, and what its LFS pointers stand for. */
  withLargeFiles = (text) => {
    const names = [...text.matchAll(/oid sha256:((..)(..)\w+)/g)].map(
      ([, id, first, second]) => `.git/lfs/objects/${first}/${second}/${id}`,
    );
    return [this.origin?.withLargeFiles(text) ?? text, ...names.filter(this.has).map(this.read)].join();
  };

  /** The tokens in these commits and their ancestors. */
  tokensInHistory = (...revisions) =>
    tokensIn([this.withLargeFiles(this.git("log", "-p", "-m", "--text", "--format=", ...revisions))]);

  stashes = () => this.lines("stash", "list", "--format=%H");
}
