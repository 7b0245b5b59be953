import { globSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect } from "vitest";
import { usualCheckIn } from "../../src/diagnosis/init/usual-checks.ts";
import { needs } from "../support/needs.js";
import { filesIn } from "../support/repo.ts";
import { test, viaProxy, webServer } from "../support/sandbox.ts";
import { test as anywhere } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

/** A sandbox keeps 127.0.0.1 for itself. */
const ELSEWHERE = "127.0.0.2";
const FILE = ".agentctl.json";
const textOf = (w) => readFileSync(w.path(FILE), "utf8");
const isTrusted = async (w) => (await w.json("trust", "--dry-run")).data.trusted;

async function expectNoTrace(w, git) {
  const entries = readdirSync(w.home, { recursive: true, encoding: "utf8" });
  expect(entries.filter((name) => /init-/.test(name))).toEqual([]);
  expect(git(["for-each-ref", "--format=%(refname)"])).toBe("refs/heads/main");
  expect(git(["worktree", "list"]).split("\n")).toHaveLength(1);
  expect((await w.json("ps", "--all")).data.conversations).toEqual([]);
}

describe("init", () => {
  test("works the check out, proves it in a sandboxed worktree, and makes it the default", async ({ w }) => {
    needs("make");
    const outside = w.path("escaped");
    const git = w.repository({
      Makefile: `test:\n\ttest -f uncommitted && touch report && ! touch ${outside}\n`,
      "src/a": "",
    });
    w.write("uncommitted");
    const before = filesIn(w.cwd);
    expect(await w.json("init", "-C", w.path("src"))).toMatchObject({
      code: 0,
      data: { file: w.path(FILE), trusted: true, check: { command: "make test", passed: true } },
    });
    const $schema = pathToFileURL(join(ROOT, "dist/config.schema.json")).href;
    expect(filesIn(w.cwd)).toEqual({ ...before, [FILE]: `{\n  "check": "make test",\n  "$schema": "${$schema}"\n}\n` });
    await expectNoTrace(w, git);
    expect((await w.json("run", "fake", "hi", "--unattended")).data.check).toMatchObject({ passed: true });
  });

  test.for([
    [
      "echo 'expected 2'; git -c user.name=a -c user.email=a@b commit -qm x --allow-empty; exit 1",
      /expected 2[^]*exited with code 1\.\n/,
    ],
    ["nolint .", /could not start: `nolint` is missing\.\n/],
  ])("writes nothing if the check fails, and says what to do: %s", async ([check, cause], { w }) => {
    const git = w.repository();
    const { code, stderr } = await w.run("init", "--check", check);
    expect([code, w.has(FILE)]).toEqual([1, false]);
    expect(stderr).toMatch(cause);
    expect(stderr).toMatch(/Nothing was written[^]*passes in your own checkout[^]*fails there too/);
    expect(stderr).not.toMatch(/agentctl (resume|send)|work is kept/);
    await expectNoTrace(w, git);
  });

  test("reports a set-up that fails", async ({ w }) => {
    w.configure({ worktree: { setup: "echo no luck; false" } });
    const git = w.repository();
    const { code, error } = await w.json("init", "--check", "true");
    expect([code, error.code, w.has(FILE)]).toEqual([1, "worktree.failed", false]);
    expect(error.message).toMatch(/no luck/);
    expect(error.message).not.toMatch(/init-1\b/);
    await expectNoTrace(w, git);
  });

  test.for(["SIGINT", "SIGHUP"])("never shows in status, and leaves nothing after %s", async (signal, { w }) => {
    const git = w.repository();
    const run = w.start(["init", "--check", "sleep 600"]);
    await expect.poll(() => run.stderr).toContain("Checks, round 1");
    expect((await w.json("status")).data.running).toEqual([]);
    run.child.kill(signal);
    expect([(await run.done).code, w.has(FILE)]).toEqual([130, false]);
    await expectNoTrace(w, git);
  });

  test("adds hosts and variables to a trusted file, whose comments and other keys stay", async ({ w }) => {
    const site = await webServer();
    const lines = [
      "\ufeff// Ours",
      "{",
      '\t"check": "false", // old',
      '\t"sandbox": {',
      '\t\t"env": [',
      '\t\t\t"OLD" // why',
      "\t\t]",
      "\t},",
      '\t"readCommands": false',
      "}",
      "",
    ];
    w.repository({ [FILE]: lines.join("\r\n") });
    await w.json("trust");
    w.env.APP_MODE = "test";
    const check = `test "$APP_MODE" = test && ${viaProxy(`http://${site.host}/`)}`;
    const init = () => w.json("init", "--check", check, "--env", "APP_*", "--env", "OLD", "--host", site.host);
    expect(await init()).toMatchObject({ code: 0, data: { trusted: true } });
    const text = textOf(w);
    expect(text).toMatch(/^\/\/ Ours\r\n[^]*, \/\/ old\r\n[^]*\t"OLD" \/\/ why\r\n/);
    expect(JSON.parse(text.replace(/(^| )\/\/ .*/gm, ""))).toEqual({
      check,
      sandbox: { env: ["APP_*", "OLD"], hosts: [site.host] },
      readCommands: false,
    });
    expect([(await w.json("init")).code, (await init()).code, textOf(w), await isTrusted(w)]).toEqual([
      0,
      0,
      text,
      true,
    ]);
  });

  test("with no terminal refuses a host at once, and names it", async ({ w }) => {
    w.repository();
    const site = await webServer(ELSEWHERE);
    const { code, data, error } = await w.json("init", "--check", viaProxy(site.host));
    expect([code, data.refusedHosts, site.visits]).toEqual([1, [site.host], []]);
    expect(error.message).toContain(`--host ${site.host}`);
  });

  test("writes a host that the user allows at the terminal", async ({ w }) => {
    w.repository();
    const site = await webServer(ELSEWHERE);
    const run = w.start(["init", "--check", viaProxy(site.host)], { terminal: true });
    await expect.poll(() => run.stdout).toMatch(/connect to \S+ for its check[^]*\[y/);
    run.type("y\r");
    expect((await run.done).code).toBe(0);
    expect(JSON.parse(textOf(w)).sandbox).toEqual({ hosts: [site.host] });
  });

  test("neither runs nor trusts what a stranger has put in the file", async ({ w }) => {
    w.repository({ [FILE]: '{"check": "true", "approve": "all"}' });
    expect(await w.json("init")).toMatchObject({ code: 2, error: { message: expect.stringContaining("not trusted") } });
    const { code, stdout } = await w.run("init", "--check", "test -f a || true");
    expect([code, await isTrusted(w)]).toEqual([0, false]);
    expect(stdout).toContain("agentctl trust --dry-run");
    expect(JSON.parse(textOf(w))).toEqual({ check: "test -f a || true", approve: "all" });
  });

  test("does not trust a file that has changed during the proof", async ({ w }) => {
    w.repository();
    const run = w.start(["init", "--check", "touch waiting; while test -f waiting; do sleep 0.1; done"]);
    const waiting = () => globSync(join(w.home, "copies/**/waiting"));
    await expect.poll(waiting).toHaveLength(1);
    w.write(FILE, '{"approve": "all"}');
    rmSync(waiting()[0]);
    expect([(await run.done).code, await isTrusted(w)]).toEqual([0, false]);
  });

  test("does not write through a stranger's link", async ({ w }) => {
    w.repository();
    const config = join(w.home, "config.json");
    const before = readFileSync(config, "utf8");
    symlinkSync(config, w.path(FILE));
    expect([(await w.json("init", "--check", "true")).code, readFileSync(config, "utf8")]).toEqual([2, before]);
  });

  test("says what it lacks: a repository, or a way to run the tests", async ({ w }) => {
    expect(await w.json("init")).toMatchObject({ code: 2, error: { message: expect.stringContaining("git init") } });
    w.repository();
    expect(await w.json("init")).toMatchObject({ code: 2, error: { message: expect.stringContaining("--check") } });
  });

  test("is refused inside a tree", async ({ w }) => {
    w.repository();
    await w.json("run", "fake", [{ sh: "agentctl init --check true" }], "--approve", "all");
    expect([w.outputs(), w.has(FILE)]).toEqual([[expect.stringMatching(/^failed: .*inside a tree/)], false]);
  });
});

const scripts = (test, more) => JSON.stringify({ scripts: { lint: 'a "}" b', test }, ...more }, null, 2);

anywhere.for([
  [{ "package.json": `\ufeff${scripts("tape")}` }, "npm test"],
  [{ "package.json": scripts("tape"), "yarn.lock": "" }, "yarn test"],
  [{ "package.json": scripts("tape", { packageManager: "pnpm@9.0.0" }), "yarn.lock": "" }, "pnpm test"],
  [{ "package.json": scripts("tape"), "../pnpm-lock.yaml": "" }, "pnpm test"],
  [{ "package.json": scripts(), "pnpm-workspace.yaml": "packages:\r\n  - a\r\n" }, "pnpm -r test"],
  [{ "package.json": scripts('echo "Error: no test specified" && exit 1'), "go.mod": "" }, "go test ./..."],
  [{ "package.json": scripts(undefined, { directories: { test: "test" } }) }, undefined],
  [{ "pyproject.toml": "[project]", "uv.lock": "", ".venv/pyvenv.cfg": "" }, "uv run pytest"],
  [{ "setup.py": "", "../.venv/pyvenv.cfg": "" }, "../.venv/bin/python -m pytest"],
  [{ "pytest.ini": "" }, "python3 -m pytest"],
  [{ "pyproject.toml": "[tool.ruff]", "Cargo.toml": "[package]" }, "cargo test"],
  [{ "Cargo.toml": "[package]\n[workspace]" }, "cargo test --workspace"],
  [{ Makefile: "all:\ntest: all\n" }, "make test"],
  [{ Makefile: "test := 1\npretest:\n" }, undefined],
])("the usual check of %j is %s", ([files, check], { w }) => {
  for (const [name, text] of Object.entries(files)) w.write(join("part", name), text);
  expect(usualCheckIn(w.path("part"), w.cwd)).toBe(check);
});
