import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { planMerge } from "../../adapters/git/merge.ts";
import { NO_CAPS } from "../../adapters/git/size-caps.ts";
import { compareSnapshots } from "../../adapters/git/snapshot.ts";
import { Snapshotter } from "../../adapters/git/snapshotter.ts";
import { Store } from "../../adapters/git/store.ts";
import { ChangedMeanwhile, writeMerge } from "../../adapters/git/write-merge.ts";
import { test } from "../support/in-process.ts";
import { filesIn, repository } from "../support/repo.ts";

function snapshotterOf(w, files) {
  repository(w.cwd, files);
  const snapshotter = new Snapshotter(w.cwd, join(w.folder, "store"));
  const caller = { env: w.env };
  return { take: (caps = NO_CAPS) => snapshotter.take(caller, caps), store: () => snapshotter.store(caller) };
}

test.for([
  ["edits the last file", (w) => w.write("z", "mine, and longer\n")],
  ["deletes it", (w) => rmSync(w.path("z"))],
  ["makes a file where one is to come", (w) => w.write("y", "mine\n")],
])("a merge is taken back whole if the user %s just before it is written", async ([, interfere], { w }) => {
  const { take, store } = snapshotterOf(w, { a: "1\n", "dir/b": "1\n", y: "1\n", z: "1\n" });
  const wanted = await take();
  for (const name of ["dir", "y"]) rmSync(w.path(name), { recursive: true });
  for (const name of ["a", "added", "z"]) w.write(name, "2\n");
  const { changes } = await compareSnapshots(await store(), await take(), wanted);
  const plan = await planMerge(await store(), w.cwd, changes);
  expect(plan.edits).toHaveLength(5);

  interfere(w);
  const all = () => [filesIn(w.cwd), readdirSync(w.cwd)];
  const before = all();
  await expect(
    writeMerge(await store(), { top: w.cwd, staging: w.path(".staging"), permissions: [] }, plan),
  ).rejects.toBeInstanceOf(ChangedMeanwhile);
  expect(all()).toEqual(before);
});

describe("a snapshot's caps", () => {
  const CAPS = { files: 4, bytes: 100, bytesPerFile: 60 };
  async function skippedOf(w, sizes) {
    const { take } = snapshotterOf(w, { committed: "x".repeat(1000) });
    for (const [index, size] of sizes.entries()) writeFileSync(w.path(`${index}`), "x".repeat(size));
    return (await take(CAPS)).skipped.map(([path]) => path);
  }

  test.for([
    [[60, 40, 61], ["2"]],
    [[60, 41, 30], ["0"]],
    [[30, 30, 30, 31], ["3"]],
    [[1, 1, 2, 1, 1], ["2"]],
  ])("of files of %j bytes leave out %j", async ([sizes, skipped], { w }) => {
    expect(await skippedOf(w, sizes)).toEqual(skipped);
  });
});

test("a store whose making a kill has cut off is made whole by its next use", async ({ w }) => {
  const store = await new Store(join(w.folder, "store"), { env: w.env }).create("sha1");
  writeFileSync(store.path("HEAD"), "");
  await expect(store.writeTree()).rejects.toThrow("not a git repository");
  await store.create("sha1");
  expect(await store.writeTree()).toMatch(/^[0-9a-f]{40}$/);
});
