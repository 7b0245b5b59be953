import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { publint } from "publint";
import { describe, expect } from "vitest";
import { needs, needsThat } from "../support/needs.js";
import { test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";

const exec = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout.trim();

/** A repository of the files as they are now, committed or not. */
async function repository(w) {
  needs("git");
  needsThat(existsSync(join(ROOT, ".git")), "needs a checkout that git has made");
  const folder = join(w.folder, "repository");
  const files = (await exec(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard")).split("\n");
  const deleted = (await exec(ROOT, "git", "ls-files", "--deleted")).split("\n");
  for (const file of files) if (!deleted.includes(file)) cpSync(join(ROOT, file), join(folder, file));
  await exec(folder, "git", "init");
  await exec(folder, "git", "add", ".");
  await exec(
    folder,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "commit",
    "--no-gpg-sign",
    "-m",
    "Copy",
  );
  return folder;
}

describe("installed outside the checkout", () => {
  test("from a git URL, the demo runs, the library loads and its types check", { timeout: 300_000 }, async ({ w }) => {
    w.write("package.json", '{"type": "module"}');
    await exec(w.cwd, "npm", "install", "--prefer-offline", "--prefix", ".", `git+file://${await repository(w)}`);
    expect((await w.start(["demo"], { program: [w.path("node_modules/.bin/agentctl")] }).done).stdout).toContain(
      "project/ holds 2 files",
    );
    const exported = await exec(
      w.cwd,
      process.execPath,
      "-e",
      "import('agentctl').then(async (m) => { await (await m.createOrchestrator()).close(); console.log(Object.keys(m).join()); })",
    );
    expect(exported).toBe("AgentctlError,connect,createOrchestrator");

    cpSync(join(ROOT, "examples"), w.path("examples"), { recursive: true });
    cpSync(join(ROOT, "fixtures/consumer"), w.cwd, { recursive: true });
    const types = ["--typeRoots", join(ROOT, "node_modules/@types")];
    expect(await w.start(types, { program: [join(ROOT, "node_modules/.bin/tsc")] }).done).toMatchObject({
      code: 0,
      stdout: "",
    });
    expect((await w.start(["--test", "consumer.ts"], { program: [process.execPath] }).done).code).toBe(0);
  });

  test(
    "globally from a tarball, the demo runs, the page is served and search works",
    { timeout: 300_000 },
    async ({ w }) => {
      const tarball = await exec(ROOT, "npm", "pack", "--silent", "--pack-destination", w.folder);
      await exec(
        w.folder,
        "npm",
        "install",
        "--global",
        "--prefer-offline",
        "--prefix",
        join(w.folder, "global"),
        `./${tarball}`,
      );
      const installed = (...args) => w.start(args, { program: [join(w.folder, "global/bin/agentctl")] }).done;
      expect(await installed("demo")).toMatchObject({ code: 0, stdout: expect.stringContaining("holds 0 files") });

      const { url } = JSON.parse((await installed("web", "--port", "0", "--output", "json")).stdout).data;
      const files = [...(await (await fetch(url)).text()).matchAll(/(?:href|src)="(.*?)"/g)];
      expect(await Promise.all(files.map(async ([, path]) => (await fetch(url + path)).status))).toEqual([
        200, 200, 200, 200, 200, 200,
      ]);
      await installed("run", "fake", "a needle");
      expect((await installed("search", "needle")).stdout).toContain("fake-1");
    },
  );
});

describe("started by an older Node", () => {
  /** Only this process is told that it is old. The one that it starts is not. */
  function underOldNode(w, env, version = "20.0.0") {
    const disguise = w.write(
      "old.cjs",
      `Object.defineProperty(process, "version", { value: "v${version}" }); Object.defineProperty(process.versions, "node", { value: "${version}" });`,
    );
    return w.start(["rnu"], {
      program: [process.execPath, "--require", disguise, BIN],
      env: { PATH: "/nowhere", N_PREFIX: "/nowhere", ...env },
    }).done;
  }
  const RAN = { code: 2, stderr: expect.stringContaining('Did you mean "run"?') };

  test("it runs itself again under AGENTCTL_NODE, one on PATH, or a version manager's", async ({ w }) => {
    expect(await underOldNode(w, { AGENTCTL_NODE: process.execPath })).toMatchObject(RAN);
    expect(await underOldNode(w, { PATH: dirname(process.execPath) })).toMatchObject(RAN);
    mkdirSync(join(w.folder, ".nvm/versions/node/v24.11.0/bin"), { recursive: true });
    symlinkSync(process.execPath, join(w.folder, ".nvm/versions/node/v24.11.0/bin/node"));
    expect(await underOldNode(w)).toMatchObject(RAN);
  });

  test("it says what it needs", async ({ w }) => {
    expect((await underOldNode(w)).stderr).toMatch(
      /^agentctl: Node 24\.7 is needed, and this is v20\.0\.0.*AGENTCTL_NODE.*\n$/,
    );
    expect((await underOldNode(w, {}, "24.6.0")).stderr).toContain("Node 24.7 is needed, and this is v24.6.0");
    expect((await underOldNode(w, { AGENTCTL_NODE: "/bin/true" })).stderr).toContain("/bin/true, which is not Node 24");
  });
});

test("publint finds no fault in the package", async () => {
  expect((await publint({ pkgDir: ROOT, pack: "npm", level: "warning" })).messages).toEqual([]);
});
