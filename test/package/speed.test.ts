// The causes of speed. The speed itself is for `npm run bench` to measure.
import { isAscii } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, vi } from "vitest";
import { test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";
import { World } from "../support/world.ts";

const bundle = (program) => join(ROOT, "dist/programs", program, "main.cjs");

// A start reads all of this file. Each budget is about a third more than the file takes, so a heavy package breaks it.
test.for([
  ["cli", 410],
  ["daemon", 1830],
])("the start of the %s reads at most %i kB of code", ([program, budget]) => {
  expect(statSync(bundle(program)).size / 1000).toBeLessThan(budget);
});

test.for(["cli", "daemon"])("the bytecode of the %s is taken", async (program, { w }) => {
  const check = `const [loader, file] = process.argv.slice(1); require(loader).compile(file, fs.readFileSync(file + ".bytecode")).cachedDataRejected`;
  const loader = createRequire(import.meta.url).resolve("../../bin/load.cjs");
  expect((await w.start([loader, bundle(program)], { program: [process.execPath, "-p", check] }).done).stdout).toBe(
    "false\n",
  );
});

test.for(["cli", "daemon"])("the source of the %s takes one byte a character", (program) => {
  expect(isAscii(readFileSync(bundle(program)))).toBe(true);
});

test("a turn at the command line loads one file of ours, and none of Node's costly modules", async ({ w }) => {
  const spy = w.write(
    "spy.cjs",
    'process.on("exit", () => require("fs").writeFileSync("loaded", [...process.moduleLoadList, ...Object.keys(require.cache)].join("\\n")))',
  );
  await w.run("daemon", "start");
  await w.start(["run", "fake", "hi"], { program: [process.execPath, "--require", spy, BIN] }).done;
  const loaded = readFileSync(w.path("loaded"), "utf8");
  expect(
    loaded.match(/^NativeModule (net|module|crypto|child_process|fs\/promises|tty|worker_threads)$|dist\/.*/gm),
  ).toEqual(["NativeModule net", "dist/programs/cli/main.cjs"]);
});

test("no query of a turn, a listing or a start reads a whole table", async () => {
  const prepare = vi.spyOn(DatabaseSync.prototype, "prepare");
  onTestFinished(() => prepare.mockRestore());
  await using world = await World.open();
  const { id } = await world.run({ idempotencyKey: "once" });
  await world.run({}, world.inside("fake-1"));
  void world.child("fake-2").ask();
  const { user } = world;
  await Promise.all([
    user.list(),
    user.result(id.slice(0, 9)),
    user.approvals(),
    user.jobs(),
    user.conversation("fake-1"),
    world.events(id),
    world.events("fake-1"),
  ]);
  await world.crash();
  await world.send("fake-1");

  const queries = prepare.mock.calls.map(([sql]) => sql).filter((sql) => /^\s*(SELECT|UPDATE|DELETE)/.test(sql));
  const [database] = prepare.mock.contexts;
  const plans = queries.flatMap((sql) =>
    database
      .prepare(`EXPLAIN QUERY PLAN ${sql}`)
      .all()
      .map(({ detail }) => detail),
  );
  expect(queries.length).toBeGreaterThan(20);
  // These hold only what is under way, or are read under a LIMIT.
  expect([...new Set(plans.filter((step) => step.startsWith("SCAN")))].toSorted((a, b) => a.localeCompare(b))).toEqual([
    "SCAN conversations USING INDEX conversations_by_use",
    "SCAN jobs USING INDEX jobs_unsettled",
    "SCAN writes",
  ]);
});
