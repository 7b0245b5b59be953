// The files that a check runs: its scripts, and those that they or a package's scripts or a Makefile run in turn.
import { posix } from "node:path";
import * as jsonc from "jsonc-parser";

const COMMANDS = /&&|\|\||[;|&\n()`]/;
const WORDS = /"([^"]*)"|'([^']*)'|(\S+)/g;
/** What can come before the program. */
const LEADING =
  /^(\w+=.*|-.*|\d+[smh]?|[!{]|if|then|else|do|exec|env|time|timeout|npx|cross-env|uv|poetry|bundle|run)$/;
const INTERPRETER = /^(\.|source|(ba|da|z)?sh|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php)$/;
const LOADS_FILE = /^(-r|--require|--import|--loader)$/;
const RUNNERS: Readonly<Record<string, readonly string[]>> = {
  make: ["GNUmakefile", "makefile", "Makefile"],
  just: ["justfile", "Justfile", ".justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
};
/** A shell script runs the program under test too, so of what it runs only this is part of the check. */
const NAMED_FOR_CHECKS = /test|spec|check|lint|verify|(^|\/)(ci|scripts?|tools)\//i;
const MOST_FILES_READ = 32;

export interface Scripts {
  /** A change to one of these is a change to the check. A new one of `runners` takes the place of another. */
  readonly scripts: ReadonlySet<string>;
  readonly runners: ReadonlySet<string>;
}

/** Gives the text of a file as it was before the work, by its path from the top. */
type Read = (path: string) => Promise<string | undefined>;

function recipesOf(makefile: string, targets: readonly string[]): string {
  const rules = [...makefile.matchAll(/^([\w./-][^:=\n]*):(?!=)(.*)((?:\n[\t ].*)*)/gm)];
  const wanted = new Set(
    targets.length > 0 ? targets : rules.find(([, names]) => !names!.startsWith("."))?.[1]!.split(" "),
  );
  const recipes: string[] = [];
  for (const target of wanted)
    for (const [, , needs, recipe] of rules.filter(([, names]) => names!.split(/\s+/).includes(target))) {
      for (const name of needs!.split(/\s+/)) wanted.add(name);
      recipes.push(recipe!.replace(/^\s*[@+-]+/gm, ""));
    }
  return recipes.join("\n");
}

function packageScriptsOf(manifest: string, [name = ""]: readonly string[]): string {
  const { scripts = {} } = (jsonc.parse(manifest) ?? {}) as { scripts?: Record<string, string> };
  return ["pre", "", "post"].map((prefix) => scripts?.[prefix + (name === "t" ? "test" : name)] ?? "").join("\n");
}

/** `folder` is where the line runs, from the top. */
export async function scriptsOf(line: string, folder: string, read: Read): Promise<Scripts> {
  const [scripts, runners, followed] = [new Set<string>(), new Set<string>(), new Set<string>()];
  async function follow(
    path: string,
    cwd: string,
    args: readonly string[],
    linesIn: (text: string) => string,
    isScript = false,
  ) {
    const key = JSON.stringify([path, args]);
    if (followed.has(key) || followed.add(key).size > MOST_FILES_READ) return;
    await scan(linesIn((await read(path)) ?? ""), cwd, isScript);
  }
  async function run(file: string, cwd: string, byScript: boolean): Promise<void> {
    const path = posix.join(cwd, file);
    if (byScript && !NAMED_FOR_CHECKS.test(path)) return;
    scripts.add(path);
    if (!/\.([cm]?[jt]s|py|rb|pl|php)$/.test(path))
      await follow(path, cwd, [], (text) => (/^#!(?!.*sh\b)/.test(text) ? "" : text), true);
  }
  async function scan(text: string, start: string, isScript: boolean): Promise<void> {
    let cwd = start;
    for (const command of text.split(COMMANDS)) {
      const all = [...command.matchAll(WORDS)].map((found) => found[1] ?? found[2] ?? found[3]!);
      const first = all.findIndex((word) => !LEADING.test(word));
      if (first === -1) continue;
      const [program, ...args] = all.slice(first) as [string, ...string[]];
      const [name, plain] = [posix.basename(program), args.filter((word) => !/^(-|run(-script)?$|\w+=)/.test(word))];
      const loaded = args.filter((_, index) => LOADS_FILE.test(args[index - 1] ?? ""));
      if (name === "cd") cwd = posix.join(cwd, plain[0] ?? "");
      else if (/^(npm|pnpm|yarn)$/.test(name))
        await follow(posix.join(cwd, "package.json"), cwd, plain, (manifest) => packageScriptsOf(manifest, plain));
      else if (Object.hasOwn(RUNNERS, name))
        for (const path of RUNNERS[name]!.map((file) => posix.join(cwd, file))) {
          runners.add(path);
          await follow(path, cwd, plain, (makefile) => recipesOf(makefile, plain));
        }
      else if (INTERPRETER.test(name))
        for (const file of [...loaded, plain.find((word) => !loaded.includes(word)) ?? []].flat())
          await run(file, cwd, isScript);
      else if (program.includes("/")) await run(program, cwd, isScript);
    }
  }
  await scan(line, folder, false);
  return { scripts, runners };
}
