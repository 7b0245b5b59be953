import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { leadCommandLine } from "../../adapters/relocation/command-line.ts";
import { leadVariables } from "../../adapters/relocation/variables.ts";
import { claimPorts } from "../../src/core/workspaces/ports.ts";
import { test } from "../support/in-process.ts";
import { asUser, checked, writeFiles } from "../support/package-managers.ts";
import { COMMIT, filesIn, jsonLines, repository, shell, work } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const PROJECT = { ".gitignore": "*.local\n*.local.md\n.claude/\nnode_modules\n", "src/a.txt": "a\n" };
const logged = (w) => readFileSync(join(w.folder, "seen"), "utf8").trim().split("\n");

/** A checkout, a link to it, a neighbour with a like name, and a twin that lacks the ignored files. */
function moveIn(w, name = "twin") {
  const to = join(w.home, "worktrees", name);
  for (const top of [w.cwd, to, `${w.cwd} 2`]) writeFiles(top, { "src/a.txt": "a" });
  writeFiles(w.cwd, { "cert.pem": "", "tools/go": "", "env/pyvenv.cfg": "", "env/bin/pip": "", "build/b": "" });
  symlinkSync(w.cwd, join(w.folder, "link"));
  return { origins: [w.cwd], to, state: w.home, home: w.folder };
}

describe("a variable", () => {
  test("is led to the worktree however it names the checkout, unless it names what is the user's alone", ({ w }) => {
    const move = moveIn(w);
    const cases = {
      PYTHONPATH: ["@/src:/usr/lib:@/build", "%/src:/usr/lib:%/build"],
      LINKED: [`${w.folder}/link/src/a.txt`, "%/src/a.txt"],
      CFLAGS: ["-O2 -I@/src", "-O2 -I%/src"],
      DATABASE_URL: ["sqlite:///@/new.db?mode=rw", "sqlite:///%/new.db?mode=rw"],
      PATH: ["@/env/bin:@/tools:/bin", "%/env/bin:%/tools:@/tools:/bin"],
      NEIGHBOURS: ["@ 2/src:@-other:@/..:/mnt@"],
      NODE_EXTRA_CA_CERTS: ["@/cert.pem"],
      JAVA_HOME: ["@/tools"],
      CLAUDE_CONFIG_DIR: ["@/src"],
      XDG_DATA_HOME: ["@/src"],
      AGENTCTL_CONFIG: ["@/src"],
    };
    const side = (index) =>
      Object.fromEntries(
        Object.entries(cases).map(([name, pair]) => [
          name,
          pair.at(index).replaceAll("@", w.cwd).replaceAll("%", move.to),
        ]),
      );
    expect(leadVariables(move, side(0), () => false)).toEqual(side(-1));
  });

  test("that names the home's own folders, or ours, stays when the home is the checkout", ({ w }) => {
    const to = join(w.home, "worktrees/twin");
    for (const top of [w.folder, to]) writeFiles(top, { ".cargo/config.toml": "", "notes/a": "" });
    const kept = { HOME: w.folder, CARGO: `${w.folder}/.cargo`, PATH: `${w.folder}/bin`, OURS: `${to}/notes` };
    const move = { origins: [w.folder], to, state: w.home, home: w.folder };
    expect(leadVariables(move, { ...kept, NOTES: `${w.folder}/notes` }, () => false)).toEqual({
      ...kept,
      NOTES: `${to}/notes`,
    });
  });

  test("leads there for the set-up, the agent, a child, a child's own worktree, the check and a clone", async ({
    w,
  }) => {
    repository(w.cwd, PROJECT);
    w.env.SOURCE = w.path("src");
    const say = 'test "$SOURCE" = "$(pwd -P)/src" && echo "$AGENTCTL_PORT" >> $HOME/seen';
    w.configure({ worktree: { setup: say } });
    const steps = [shell(say), delegate([shell(say)]), delegate([shell(say)], { worktree: true })];
    expect((await w.run("run", "fake", steps, "--worktree", "--approve", "all", "--check", say)).code).toBe(0);
    await w.run("batch", w.write("../jobs.jsonl", jsonLines({ agent: "fake", repo: w.cwd, prompt: "hi" })));
    const ports = logged(w).map(Number);
    const [first, second, third] = new Set(ports);
    expect(ports).toEqual([first, first, first, second, second, first, first, third]);
    expect(ports.filter((port) => !(port >= 20_000 && port < 32_760 && port % 10 === 0))).toEqual([]);
  });
});

describe("a command line", () => {
  test.for(["twin", "it's a $twin"])("keeps its words when it is led to %j", (name, { w }) => {
    const move = moveIn(w, name);
    const env = { HOME: w.folder, CERT: w.path("cert.pem") };
    const cases = [
      [`${w.cwd}/src`, `${move.to}/src`],
      [`"${w.cwd}/new file"`, `${move.to}/new file`],
      [`'${w.folder}'/project/src`, `${move.to}/src`],
      ["~/project", move.to],
      ["~/link/src", `${move.to}/src`],
      ['--root="${HOME}/project"', `--root=${move.to}`],
      ["'~/project'", "~/project"],
      ["'$HOME/project'", "$HOME/project"],
      [String.raw`~/project\ 2/src`, `${w.cwd} 2/src`],
      ["$CERT", env.CERT],
    ];
    const line = leadCommandLine(move, `printf '%s\\n' ${cases.map(([word]) => word).join(" ")}`, env, () => false);
    expect(execFileSync("/bin/sh", ["-c", line], { env }).toString().trim().split("\n")).toEqual(
      cases.map(([, expected]) => expected),
    );
  });

  test("within another is led there, or refused if that would take a second level of quotes", ({ w }) => {
    const [move, line] = [moveIn(w), `sh -c 'cd ${w.cwd} && make'`];
    expect(leadCommandLine(move, line, {}, () => false)).toBe(`sh -c 'cd ${move.to} && make'`);
    expect(() => leadCommandLine({ ...move, to: "/a b" }, line, {}, () => false)).toThrow("Use a relative path");
  });

  test("of a check tests the worktree, and is shown as it was given", async ({ w }) => {
    repository(w.cwd, { ...PROJECT, "test.sh": 'cat "$(dirname "$0")/src/a.txt"' });
    const command = `sh ${w.cwd}/test.sh && cd ~/project && cat src/a.txt`;
    expect((await checked(w, "echo b > src/a.txt", command)).check).toMatchObject({ command, output: "b\nb" });
  });

  test("of a check is refused if the worktree would lack its script, while a set-up can fetch that", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const check = ["--worktree", "--check", `sh ${w.write("test.local", "pwd")}`];
    expect(await w.json("run", "fake", "hi", ...check)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining("Add test.local to .worktreeinclude") },
    });
    w.configure({ worktree: { setup: "cd ~/project && cp ~/project/test.local ." } });
    expect((await w.run("run", "fake", "hi", ...check)).code).toBe(0);
  });
});

describe("a link into the checkout", () => {
  async function withLinks(w) {
    repository(w.cwd, PROJECT);
    symlinkSync(w.cwd, join(w.folder, "link"));
    await asUser(w, `ln -s $PWD/src tracked && ln -s ../project/src round && git add . && ${COMMIT} -m.`);
    await asUser(w, "ln -s $HOME/link/src untracked && ln -s $PWD/src copied.local && echo *.local > .worktreeinclude");
  }

  test("leads to the worktree, also after `git checkout .`, and is no change of the agent's", async ({ w }) => {
    await withLinks(w);
    const before = filesIn(w.cwd);
    const write =
      "git checkout . && for link in tracked round untracked copied.local; do echo $link >> $link/a.txt; done";
    const { worktree, changedFiles } = await work(w, write, "--worktree");
    expect([filesIn(w.cwd), changedFiles.map(({ path }) => path)]).toEqual([before, ["src/a.txt"]]);
    expect(await asUser(w, "git diff --name-only HEAD", worktree.path)).toBe("src/a.txt");
    await w.run("apply", "fake-1");
    expect(filesIn(w.cwd)).toEqual({ ...before, "src/a.txt": "a\ntracked\nround\nuntracked\ncopied.local\n" });
  });

  test("that the agent removes or points elsewhere is applied with no conflict", async ({ w }) => {
    await withLinks(w);
    const { tracked: _, ...before } = filesIn(w.cwd);
    await work(w, "rm tracked untracked && ln -s src/a.txt untracked", "--worktree", "--apply");
    expect(filesIn(w.cwd)).toEqual({ ...before, untracked: "-> src/a.txt" });
  });
});

describe("ports", () => {
  test("are never shared by checkouts that exist at once, and are free again when one is gone", async ({ w }) => {
    const [stays, goes] = ["stays", "goes"].map((name) => join(w.folder, name));
    for (const folder of [stays, goes]) mkdirSync(folder);
    const ports = [claimPorts(w.home, goes)];
    while (ports.at(-1) !== undefined) ports.push(claimPorts(w.home, stays));
    expect([new Set(ports).size, ports.length > 1000, ports.includes(31_280)]).toEqual([ports.length, true, false]);
    await asUser(w, `rmdir ${goes}`);
    expect(claimPorts(w.home, stays)).toBe(ports[0]);
  });

  test("a check that finds its port in use is pointed to them", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const server = 'const net = require("net"), one = net.createServer().listen(0, "127.0.0.1", () =>';
    const twice = `node -e '${server} net.createServer().listen(one.address().port, "127.0.0.1"))'`;
    expect((await checked(w, "true", twice)).said).toMatch(/listen on \$AGENTCTL_PORT \(\d{5}\)/);
  });
});

test("agents' ignored instructions are in the worktree, also with a set-up, but their settings are not", async ({
  w,
}) => {
  repository(w.cwd, PROJECT);
  const instructions = ["CLAUDE.local.md", "src/CLAUDE.local.md", ".claude/rules/style.md"];
  for (const name of [...instructions, ".claude/settings.local.json", "node_modules/x/CLAUDE.md"]) w.write(name);
  w.configure({ worktree: { setup: "true" } });
  const { worktree } = await work(w, "true", "--worktree");
  expect(Object.keys(filesIn(worktree.path)).sort()).toEqual([...Object.keys(PROJECT), ...instructions].sort());
});

describe("a set-up after the agent's turn", () => {
  test("runs when the config is mended, and neither hides the agent's work nor adds to it", async ({ w }) => {
    repository(w.cwd, { ...PROJECT, lock: "1\n" });
    await checked(w, "echo b > src/a.txt && echo n > new", "test -f node_modules/tool");
    const setup = "mkdir node_modules && touch node_modules/tool made && echo 2 > lock && echo ran >> $HOME/seen";
    w.configure({ worktree: { setup } });
    expect((await w.json("resume", "fake-1")).data).toMatchObject({ status: "completed", check: { passed: true } });
    await w.run("send", "fake-1", "hi");
    const { files } = (await w.json("apply", "fake-1")).data;
    // Once in the worktree, and in the check's copy for the files without the work and with it.
    expect([files.map(({ path }) => path), logged(w)]).toEqual([["new", "src/a.txt"], Array(3).fill("ran")]);
  });

  test("runs when the last check could not start, and brings what the checkout has got since", async ({ w }) => {
    repository(w.cwd, PROJECT);
    expect((await checked(w, "echo b > src/a.txt", "node_modules/tool")).status).toBe("failed");
    await asUser(w, "mkdir node_modules && echo true > node_modules/tool && chmod +x node_modules/tool");
    expect((await w.json("resume", "fake-1")).data).toMatchObject({ status: "completed", check: { passed: true } });
    expect((await w.json("apply", "fake-1")).data).toMatchObject({ files: [{ path: "src/a.txt" }], notes: [] });
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test("leaves a worktree with the agent's ignored files as one that rm keeps", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const { worktree } = await work(w, "touch results.local", "--worktree");
    w.configure({ worktree: { setup: "mkdir node_modules && touch node_modules/tool" } });
    await w.run("send", "fake-1", "hi");
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([worktree.path]);
  });
});
