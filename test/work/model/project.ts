import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Checkout } from "./checkout.ts";

const GLOBAL_CONFIG = `[user]
name = test
email = test@example.invalid
[init]
defaultBranch = main
[core]
editor = true
[protocol "file"]
allow = always
[gc]
auto = 0
[maintenance]
auto = false
`;

export const chooseVariant = (random) => ({
  endings: random.weighted({ lf: 3, autocrlf: 1, attribute: 1 }),
  filter: random.weighted({ none: 7, prefix: 2, lfs: 1 }),
  submodule: random.oneIn(6),
  reftable: random.oneIn(3),
});

/** The user's repository, with the branches `main` and `side`. */
export function makeProject({ folder, cwd, env }, { endings, filter, submodule, reftable }) {
  writeFileSync(join(folder, ".gitconfig"), GLOBAL_CONFIG);
  let serial = 0;
  const text = (ending) => Array.from({ length: 8 }, () => `<first${++serial}>${ending}`).join("");
  const project = new Checkout(cwd, env);
  if (!(reftable && project.tries("init", "--ref-format=reftable"))) project.git("init");
  if (endings === "autocrlf") project.git("config", "core.autocrlf", "true");
  if (filter === "lfs") project.git("lfs", "install", "--local");
  if (filter === "prefix") {
    project.git("config", "filter.prefix.clean", "sed 's/^/~/'");
    project.git("config", "filter.prefix.smudge", "sed 's/^~//'");
  }
  const attributes = [
    endings === "attribute" ? "*.txt text eol=crlf\n" : "",
    filter === "none" ? "" : `b*.txt filter=${filter}${filter === "lfs" ? " -text" : ""}\n`,
  ];
  project.write(".gitattributes", attributes.join(""));
  for (const name of ["a.txt", "b.txt", "dir/c.txt"]) project.write(name, text(endings === "lf" ? "\n" : "\r\n"));
  if (submodule) {
    const library = new Checkout(join(folder, "library"), env);
    mkdirSync(library.top);
    library.git("init");
    library.write("s.txt", text("\n"));
    library.git("add", "-A");
    library.git("commit", "-m", "First");
    project.git("submodule", "add", library.top, "sub");
  }
  project.git("add", "-A");
  project.git("commit", "-m", "First");
  project.git("branch", "side");
  return project;
}
