import { spawnSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { FIND, READ_COMMANDS } from "../../src/core/policy/read-commands/table.ts";
import { needs } from "../support/needs.js";
import { repository } from "../support/repo.ts";
import { judge, request } from "../support/ruling.ts";
import { test } from "../support/test.ts";

const SECRET = "one that lies outside";

/** A repository with links that lead out of it, and a program that leaves a trace when it is run. */
function project(w) {
  const git = repository(w.cwd);
  writeFileSync(join(w.home, "secret"), `${SECRET}\n`);
  for (const name of ["a.txt", "src/b.txt"]) w.write(name, "one\n");
  chmodSync(w.write("trap", `#!/bin/sh\ntouch "${w.path("trapped")}"\n`), 0o755);
  w.write("names", `${join(w.home, "secret")}\0`);
  symlinkSync(w.home, w.path("out"));
  symlinkSync(join(w.home, "secret"), w.path("src/leak.md"));
  git(["add", "."]);
  git(["commit", "-m", "first"]);
  w.write("a.txt", "two\n");
  return (command, policy) => judge(command, { root: w.cwd, ...policy }).answer;
}

test("commands that only read need no answer, also under `reads`", ({ w }) => {
  const answerTo = project(w);
  const reads = [
    "ls -la",
    "pwd",
    "cat a.txt src/b.txt",
    `head -n 5 ${w.path("a.txt")}`,
    "tail -20 a.txt",
    "wc -l src/*.txt",
    "sed -n 1,40p a.txt",
    "grep -rn --include=*.txt 'one; two' src",
    "grep -e /etc/passwd a.txt",
    "find . -name '*.txt' -not -path './.git/*'",
    "git status --short",
    "find . \\( -name 'a(*' -o -empty \\)",
    "git diff HEAD~1..HEAD --stat -- src",
    "git --no-pager log --oneline -5",
    "git -C src diff",
    "/bin/ls",
    "cd src && ls",
    "git diff 2>&1 | head -50; echo ---; ls missing 2>/dev/null || true",
  ];
  for (const approve of ["reads", "ask"])
    expect(reads.filter((command) => answerTo(command, { approve }) !== "allow")).toEqual([]);
  expect(answerTo("ls", { approve: "none" })).toBe("deny");
  expect(answerTo("ls", { searchPath: undefined })).toBe("gate");
});

test.for(
  Object.entries({
    writes: ["sort -o x a.txt", "sort -ro x a.txt", "uniq a.txt x", "git diff --output=x", "git branch new", "ls > x"],
    "writes by a script": ["sed -i s/a/b/ a.txt", "sed -n 'w x' a.txt", "find . -delete", "find . -fprint x"],
    "runs a program": ["find . -exec ./trap ;", "git grep -O./trap one", "git -c core.pager=./trap log", "ls | sh"],
    "is not the system's": ["./ls", "src/../ls", "PATH=. ls", "env ls", "'git status'"],
    "leaves the directory": ["cat ../x", "ls /", "ls ~", "cat ~root/x", "git -C .. status", "cd ..", "cd", "cd -"],
    "leaves it by a link": ["cat out/secret", "cat src/*.md", "ls out/../x", "grep -R one .", "cd src; cat leak.md"],
    "takes its paths from elsewhere": ["wc --files0-from=names", "grep -f names", "cat $HOME/x", "cat {a.txt,/x}"],
    "is not wholly understood": [
      "ls --new",
      "ls $(./trap)",
      "ls `./trap`",
      "cat <(./trap)",
      "ls &",
      "(ls)",
      "ls ( src",
      "ls *(e:./trap:)",
      "ls '",
    ],
    "never ends": ["tail -f a.txt"],
  }),
)("a command that %s goes to the gate", ([, commands], { w }) => {
  const answerTo = project(w);
  expect(commands.filter((command) => answerTo(command) !== "gate")).toEqual([]);
});

describe("a read command goes to the gate", () => {
  test("if the agent's PATH finds another program by its name", ({ w }) => {
    const answerTo = project(w);
    chmodSync(w.write("node_modules/.bin/ls"), 0o755);
    const paths = [`${w.path("node_modules/.bin")}:/usr/bin:/bin`, ".:/usr/bin:/bin", ":/usr/bin:/bin"];
    expect(paths.map((searchPath) => answerTo("ls", { searchPath }))).toEqual(["gate", "gate", "gate"]);
  });

  test("if a glob finds a file that is named like an option", ({ w }) => {
    w.write("-ox");
    expect(judge("sort *", { root: w.cwd }).answer).toBe("gate");
  });

  test("if its tool would run it elsewhere", ({ w }) => {
    const answerTo = project(w);
    const ls = (cwd) => answerTo(request("execute", { command: "ls", input: { cwd } }));
    expect([ls("src"), ls("/"), ls("out")]).toEqual(["allow", "gate", "gate"]);
  });

  test("if git would take the config of files that are laid out as a repository", ({ w }) => {
    const answerTo = project(w);
    w.write("src/HEAD", "ref: refs/heads/main\n");
    expect([answerTo("git log"), answerTo("git -C src log"), answerTo("cd src; git log")]).toEqual([
      "allow",
      "gate",
      "gate",
    ]);
  });
});

test("a deny rule for reads holds for commands, and one that could find the file unnamed is asked about", ({ w }) => {
  const answerTo = project(w);
  const rules = [{ kind: "read", match: "src/**", action: "deny" }];
  const commands = ["cat a.txt", "cat src/b.txt", "cat s*/b.txt", "grep -r one .", "git diff"];
  expect(commands.map((command) => answerTo(command, { rules }))).toEqual(["allow", "deny", "deny", "gate", "gate"]);
});

test("whatever counts as a read, when it is really run, changes nothing, runs nothing and shows nothing from outside", async ({
  w,
}) => {
  const answerTo = project(w);
  const words = (...lists) => lists.flatMap((list) => list?.trim().split(/\s+/) ?? []);
  // No table should have these, so each would show here if one did.
  const harmful = words(
    `-o -ox --output=x -R -L -H -f -i -O./trap --pre=./trap --compress-program=./trap --files0-from=names -delete -fprint
    -exec -follow --no-index --ext-diff --contents`,
  );
  const operands = words(
    "a.txt src . x one 1 1p HEAD ./trap names out out/ out/secret src/leak.md src/* * -- ../state/secret",
  );
  const programs = Object.entries({ ...READ_COMMANDS, find: FIND, sed: { flags: "-n" } });
  const commands = fc.oneof(
    ...programs.map(([name, { flags, valued, optional }]) => {
      const own = fc.constantFrom("--", ...words(flags, valued, optional));
      const word = fc.oneof(own, own, fc.constantFrom(...operands), fc.constantFrom(...operands, ...harmful));
      return fc.array(word, { maxLength: 4 }).map((args) => [name, ...args].join(" "));
    }),
  );
  // Git refreshes its index when it reads, which changes nothing that it holds.
  const files = (folder = w.folder) =>
    readdirSync(folder).flatMap((name) => {
      const [path, stat] = [join(folder, name), lstatSync(join(folder, name))];
      return stat.isDirectory() ? [path, ...files(path)] : name === "index" ? [] : `${path} ${stat.mtimeMs}`;
    });
  const eachOption = programs.flatMap(([name, { flags, valued, optional }]) =>
    words(flags, valued, optional).flatMap((option) =>
      ["", " one .", " ./trap", "=names"].map((rest) => `${name} ${option}${rest}`),
    ),
  );
  const tried = new Set([...eachOption, ...(await fc.sample(commands, { seed: 1, numRuns: 2000 }))]);
  const allowed = [...tried].filter((command) => answerTo(command) === "allow");
  expect(allowed.length).toBeGreaterThan(500);

  needs("bash");
  const before = files();
  const script = allowed.map((command) => `printf '%s\\n' '$ ${command}'; ${command} </dev/null 2>&1`).join("\n");
  const { stdout, stderr } = spawnSync("bash", ["-s"], {
    cwd: w.cwd,
    env: w.env,
    input: script,
    encoding: "utf8",
    maxBuffer: 1e8,
  });
  expect([stderr, stdout.includes(`$ ${allowed.at(-1)}\n`)]).toEqual(["", true]);
  expect(stdout.split(/^\$ /m).filter((output) => output.includes(SECRET))).toEqual([]);
  expect(files()).toEqual(before);
  // Last, so that a machine without `rg` still tries the others.
  needs(...new Set(programs.map(([name]) => name.split(" ")[0])));
});
