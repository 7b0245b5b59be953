import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { filesIn, repository } from "../support/repo.ts";
import { test } from "../support/test.ts";

function plant(w) {
  for (const name of ["top", "a/one", "a/deep/two", "b/three", "c/four", "node_modules/ignored"])
    w.write(name, "1\n2\n3\n");
  return readdirSync(w.cwd, { recursive: true });
}

test("the demo surveys two levels down, asks once, and ends with the tree", async ({ w }) => {
  const before = plant(w);
  const run = w.start(["demo"], { terminal: true, env: { NO_COLOR: "1" } });
  await expect.poll(() => run.stdout).toMatch(/\[demo-\d depth 3\] Open 1 file in deep\/.*\[y\/N\]/);
  run.type("y\r");
  const { code, stdout } = await run.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/use no model[^]*They have 3 lines[^]*project\/ holds 5 files and 30 bytes[^]*└─ demo-\d/);
  expect(readdirSync(w.cwd, { recursive: true })).toEqual(before);
  expect(await w.agentProcesses()).toEqual([]);
});

test("the demo runs to the end without a terminal, within tight limits, or in an empty directory", async ({ w }) => {
  expect(await w.run("demo")).toMatchObject({ code: 0, stdout: expect.stringContaining("holds 0 files") });
  plant(w);
  w.configure({ limits: { maxJobsPerTree: 2 } });
  expect(await w.json("demo")).toMatchObject({
    code: 0,
    data: { denied: 1, reply: expect.stringContaining("holds 5 files and 30 bytes") },
  });
});

test("in a repository the demo changes no file, nor any of git's", async ({ w }) => {
  repository(w.cwd, { committed: "1\n" });
  plant(w);
  const all = () => [filesIn(w.cwd), filesIn(w.path(".git"))];
  const before = all();
  expect([(await w.run("demo")).code, all()]).toEqual([0, before]);
});

test("the demo's plan mends a check, a finding and a conflict, shows its branch, and leaves nothing", async ({ w }) => {
  w.env.TMPDIR = w.path("");
  const { code, stdout, stderr } = await w.run("demo", "--plan");
  expect([code, readdirSync(w.cwd), await w.processes()]).toEqual([0, [], []]);
  expect(stderr).toMatch(/conflicts with what has landed[^]*The check exited with code 1[^]*has blocked the work/);
  expect(stdout).toMatch(/3 of 3 landed[^]*git log[^]*Add a total for the cart\n.*TODO.md.*\n cart.mjs/);
});
