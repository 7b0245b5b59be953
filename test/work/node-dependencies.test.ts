import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { asUser, checked, packTool, provide, writeFiles } from "../support/package-managers.ts";
import { COMMIT, filesIn, jsonLines, repository, shell, work } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const MANAGERS = {
  npm: { manager: "npm", run: "npm", range: "*" },
  pnpm: { manager: "pnpm", run: "pnpm", files: { "pnpm-workspace.yaml": "packages: [packages/*]\n" } },
  "yarn 1": { manager: "yarn", run: "yarn", range: "*" },
  "yarn berry": { manager: "berry", run: "yarn", files: { "yarn.lock": "" } },
  "yarn berry with node_modules": {
    manager: "berry",
    run: "yarn",
    files: { "yarn.lock": "", ".yarnrc.yml": "nodeLinker: node-modules\n" },
  },
};
const EDIT = `echo 'module.exports = "edited"' > packages/word/index.js`;

const manifest = (version, range = "workspace:*", scripts = {}) => ({
  name: "app",
  private: true,
  workspaces: ["packages/*"],
  scripts: { test: "tool test.js", ...scripts },
  dependencies: { tool: `file:./tool-${version}.tgz`, word: range },
});

/** A workspace that is installed and committed, whose test prints the tool's version and a word of its own package. */
async function installedProject(w, name = "npm", scripts = {}) {
  const { manager, run, range, files } = MANAGERS[name];
  provide(w, manager);
  repository(w.cwd);
  await Promise.all([packTool(w, "1.0.0"), packTool(w, "2.0.0")]);
  writeFiles(w.cwd, {
    ".gitignore": "node_modules/\n.yarn/\n.pnp.*\n",
    "package.json": manifest("1.0.0", range, scripts),
    "test.js": 'console.log("says", require("word"));',
    "packages/word/package.json": { name: "word", version: "1.0.0" },
    "packages/word/index.js": 'module.exports = "original";',
    ...files,
  });
  await asUser(w, `${run} install && git add . && ${COMMIT} -m.`);
}

describe.for(Object.keys(MANAGERS))("with %s and no config", (name) => {
  const { run, range } = MANAGERS[name];

  test("a worktree has a copy of the dependencies, which leads to its own packages", async ({ w }) => {
    await installedProject(w, name);
    const before = filesIn(w.cwd);
    const { said, check, changes, worktree } = await checked(w, EDIT, `${run} test`);
    expect(check).toMatchObject({ passed: true, output: expect.stringContaining("tool 1.0.0\nsays edited") });
    expect([said.includes("Installs"), changes.files, filesIn(w.cwd)]).toEqual([false, 1, before]);
    expect(Object.entries(filesIn(worktree.path)).filter(([, text]) => text.includes(w.cwd))).toEqual([]);
  });

  test("a worktree is installed from the lockfile where the checkout has nothing", async ({ w }) => {
    await installedProject(w, name);
    await asUser(w, "git clean -fdxq");
    const { check, worktree } = await checked(w, EDIT, `${run} test`);
    expect(check).toMatchObject({ passed: true, output: expect.stringContaining("tool 1.0.0\nsays edited") });
    expect([await asUser(w, "git status --short", worktree.path), w.has("node_modules")]).toEqual([
      "M packages/word/index.js",
      false,
    ]);
  });

  test("a lockfile that is ahead of what the checkout has installed is followed", async ({ w }) => {
    await installedProject(w, name);
    writeFiles(w.cwd, { "package.json": manifest("2.0.0", range) });
    await asUser(
      w,
      `${run} install && ${COMMIT} -am. && git checkout -q HEAD~ && ${run} install && git checkout -q main`,
    );
    const before = filesIn(w.cwd);
    const { check } = await checked(w, "true", `${run} test`);
    expect([check.output, filesIn(w.cwd)]).toEqual([expect.stringContaining("tool 2.0.0"), before]);
  });
});

describe("the copy", () => {
  const TOOL = "node_modules/tool/index.js";
  const plainProject = (w, ignore = "node_modules/\n") => {
    repository(w.cwd, { ".gitignore": ignore, "src/a.js": "a", "packages/p/index.js": "p" });
    w.write(TOOL, "tool");
  };

  test("is made at any depth, shares no file with the user's, and does not keep rm from removing it", async ({ w }) => {
    plainProject(w, "node_modules/\nvendor\ntarget\n");
    for (const name of ["packages/p/node_modules/q/q.js", "vendor/v.php", "target/big"]) w.write(name, "x");
    const { worktree } = await work(w, "true", "--worktree");
    const { "target/big": _, ...expected } = filesIn(w.cwd);
    expect([filesIn(worktree.path), lstatSync(join(worktree.path, TOOL)).nlink]).toEqual([expected, 1]);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test.for([
    ["ignored", "node_modules/\n"],
    ["not ignored", ""],
  ])("of a folder that is %s has its links and shims led to the worktree", async ([, ignore], { w }) => {
    plainProject(w, ignore);
    writeFiles(w.folder, { "sibling/index.js": "sibling" });
    symlinkSync(w.path("packages/p"), w.path("node_modules/p"));
    symlinkSync("../../sibling", w.path("node_modules/sibling"));
    w.write("node_modules/.bin/shim", `NODE_PATH="${w.cwd}/node_modules:${w.cwd}-other"`);
    const { worktree, changes } = await work(w, "echo new > node_modules/p/index.js", "--worktree");
    const read = (name) => readFileSync(join(worktree.path, name), "utf8");
    expect([read("packages/p/index.js"), read("node_modules/sibling/index.js"), changes.files]).toEqual([
      "new\n",
      "sibling",
      1,
    ]);
    expect(read("node_modules/.bin/shim")).toBe(`NODE_PATH="${worktree.path}/node_modules:${w.cwd}-other"`);
    expect(filesIn(w.cwd)["packages/p/index.js"]).toBe("p");
  });

  test.for(["node_modules/\n", "node_modules\n"])(
    "of a link is a folder of its own, under %j",
    async (ignore, { w }) => {
      plainProject(w, ignore);
      w.write("package.json", "{}");
      mkdirSync(join(w.folder, "shared"));
      renameSync(w.path("node_modules"), join(w.folder, "shared/node_modules"));
      symlinkSync("../shared/node_modules", w.path("node_modules"));
      const { worktree, changes } = await work(w, `echo more >> ${TOOL}`, "--worktree");
      expect([filesIn(worktree.path)[TOOL], readFileSync(w.path(TOOL), "utf8"), changes.files]).toEqual([
        "toolmore\n",
        "tool",
        0,
      ]);
    },
  );

  test("follows no link that an agent has made in the worktree which it comes from", async ({ w }) => {
    repository(w.cwd, { ".gitignore": "node_modules\n" });
    writeFiles(w.folder, { "private/node_modules/key": "key" });
    const link = shell(`ln -s ${w.folder}/private/node_modules node_modules`);
    await w.run("run", "fake", [link, delegate("hi", { worktree: true })], "--worktree", "--approve", "all");
    const { worktree } = (await w.json("wait", "fake-2")).data;
    expect(Object.keys(filesIn(worktree.path))).toEqual([".gitignore"]);
  });

  test.for([
    ["a file has just gone", "No such file or directory", "was copied in part", true],
    ["the disk is full", "No space left on device", "could not be copied", false],
  ])("is named in a notice if %s, and the work goes on", async ([, cause, notice, isThere], { w }) => {
    plainProject(w);
    writeFileSync(join(w.folder, "bin/cp"), `#!/bin/sh\n/bin/cp "$@"; echo "cp: x: ${cause}" >&2; exit 1`, {
      mode: 0o700,
    });
    const { status, said, worktree } = await checked(w, "true", "true");
    expect([status, said, existsSync(join(worktree.path, TOOL))]).toEqual([
      "completed",
      expect.stringContaining(`node_modules ${notice}`),
      isThere,
    ]);
  });

  test("stops on a cancel, leaves no half, and is made by the next prompt", async ({ w }) => {
    plainProject(w);
    writeFileSync(join(w.folder, "bin/cp"), "#!/bin/sh\ntouch $HOME/began; sleep 600", { mode: 0o700 });
    const id = await w.background("run", "fake", "hi", "--worktree");
    await expect.poll(() => w.has("../began")).toBe(true);
    await w.run("cancel", id);
    const { status, worktree } = (await w.json("wait", id)).data;
    expect([status, existsSync(join(worktree.path, "node_modules"))]).toEqual(["cancelled", false]);
    rmSync(join(w.folder, "bin/cp"));
    await w.run("send", "fake-1", "hi");
    expect(filesIn(worktree.path)[TOOL]).toBe("tool");
  });

  test("is also given to a clone of a local repository, and not where a set-up replaces it", async ({ w }) => {
    plainProject(w);
    const file = w.write("../jobs.jsonl", jsonLines({ agent: "fake", repo: w.cwd, prompt: "hi" }));
    expect((await w.run("batch", file, "--check", `test -f ${TOOL}`, "--rounds", "1")).code).toBe(0);
    w.configure({ worktree: { setup: "true" } });
    expect(existsSync(join((await work(w, "true", "--worktree")).worktree.path, "node_modules"))).toBe(false);
  });
});

describe("an install", () => {
  async function uninstalledProject(w) {
    await installedProject(w, "npm", { postinstall: "touch $HOME/ran" });
    await asUser(w, "git clean -fdxq && rm $HOME/ran");
  }
  const hasTool = ({ worktree }) => existsSync(join(worktree.path, "node_modules/tool"));

  test.for([
    ["all", true, true],
    ["edits", true, false],
    ["reads", false, false],
  ])(
    "under %s, with no sandbox and no check, happens: %s, and runs scripts: %s",
    async ([mode, ...expected], { w }) => {
      await uninstalledProject(w);
      const { data } = await w.json("run", "fake", "hi", "--worktree", "--approve", mode);
      expect([hasTool(data), w.has("../ran")]).toEqual(expected);
      await w.run("send", "fake-1", "hi", "--check", "true");
      expect([hasTool(data), w.has("../ran")], "a later check has it done in full").toEqual([true, true]);
    },
  );

  test.for(["pnpm", "yarn 1"])(
    "by %s with no lockfile and no scripts writes none, and runs none",
    async (name, { w }) => {
      await installedProject(w, name, { postinstall: "touch $HOME/ran" });
      const named = `${MANAGERS[name].run}@${await asUser(w, `${MANAGERS[name].run} --version`)}`;
      await asUser(w, `git clean -fdxq && rm $HOME/ran && git rm -q *lock*`);
      if (name !== "pnpm")
        writeFiles(w.cwd, { "package.json": { ...JSON.parse(filesIn(w.cwd)["package.json"]), packageManager: named } });
      await asUser(w, `${COMMIT} -am.`);
      const { data } = await w.json("run", "fake", "hi", "--worktree", "--approve", "edits");
      expect([hasTool(data), w.has("../ran"), await asUser(w, "git status --short", data.worktree.path)]).toEqual([
        true,
        false,
        "",
      ]);
    },
  );

  test("without scripts is skipped if the project's settings could name a program or a registry", async ({ w }) => {
    await uninstalledProject(w);
    w.write(".npmrc", "git=./mine.sh\n");
    const { code, stderr } = await w.run("run", "fake", "hi", "--worktree", "--approve", "edits");
    expect([code, stderr]).toEqual([0, expect.stringContaining("Dependencies are not installed")]);
  });

  test("with no lockfile writes none, and finds a package beside the checkout", async ({ w }) => {
    provide(w, "npm");
    writeFiles(w.folder, { "sibling/package.json": { name: "sibling", version: "1.0.0" }, "sibling/index.js": "" });
    const own = JSON.stringify({ dependencies: { sibling: "file:../sibling" } });
    repository(w.cwd, { ".gitignore": "node_modules\n", "package.json": own });
    const { check, worktree } = await checked(w, "true", `node -e 'require("sibling")'`);
    expect([check.passed, await asUser(w, "git status --short", worktree.path)]).toEqual([true, ""]);
  });

  test("is for the projects down to the job's directory, or else for those just below the top", async ({ w }) => {
    const needy = JSON.stringify({ dependencies: { a: "1" } });
    const folders = ["web", "web/fixtures/old", "api", "examples"];
    repository(w.cwd, {
      ...Object.fromEntries(folders.map((one) => [`${one}/package.json`, needy])),
      "cli/package.json": "{}",
    });
    writeFiles(w.folder, { "bin/npm": 'basename "$PWD" >> $HOME/installed' });
    await asUser(w, "chmod +x $HOME/bin/npm");
    await w.run("run", "fake", "hi", "--worktree", "--approve", "all");
    await w.run("-C", w.path("web/fixtures"), "run", "fake", "hi", "--worktree", "--approve", "all");
    expect(await asUser(w, "cat $HOME/installed")).toBe("api\nweb\nweb");
  });

  test("that fails ends a job with a check before any turn, is a notice to others, and is tried again", async ({
    w,
  }) => {
    const own = JSON.stringify({ packageManager: "pnpm@10.0.0", dependencies: { a: "1" } });
    repository(w.cwd, { "package.json": own });
    await asUser(w, "ln -s /usr/bin/git $HOME/bin");
    w.env.PATH = `${w.folder}/bin`;
    expect(await w.json("run", "fake", "hi", "--worktree", "--check", "true")).toMatchObject({
      error: { code: "worktree.failed", message: expect.stringMatching(/pnpm is not on the PATH[^]*"setup"/) },
    });
    expect(w.log()).toEqual([]);
    expect(await w.run("run", "fake", "hi", "--worktree", "--approve", "all")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("pnpm is not on the PATH"),
    });
    w.configure({ worktree: { setup: "true" } });
    expect((await w.json("resume", "fake-1")).data).toMatchObject({
      status: "completed",
      check: { passed: true },
    });
  });
});
