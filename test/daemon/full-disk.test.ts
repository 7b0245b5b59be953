import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, copyFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { MIB } from "../../adapters/files/read-file.ts";
import { freeBytes, sizeOf } from "../../adapters/journal/reserve.ts";
import { addOldConversations } from "../support/filled-journal.js";
import { needs, needsThat } from "../support/needs.js";
import { repository, shell } from "../support/repo.ts";
import { NODE_FLAGS } from "../support/snapshot.js";
import { test as base } from "../support/test.ts";
import { BIN } from "../support/workspace.js";

const IS_ROOT = process.getuid() === 0;
const UNSHARE = IS_ROOT ? ["-m"] : ["-rm"];
const NSENTER = IS_ROOT ? ["-m"] : ["-U", "-m", "--preserve-credentials"];
const CAN_MOUNT = spawnSync("unshare", [...UNSHARE, "mount", "-t", "tmpfs", "tmpfs", tmpdir()]).status === 0;

/** Puts a home on a tmpfs that only the commands of `json` can see. Its journal has `fake-1` and old conversations. */
async function smallDisk(w, { size, old }) {
  const kept = (await w.json("run", "fake", "kept")).data;
  await w.run("daemon", "stop");
  addOldConversations(join(w.home, "journal.db"), old);

  const mount = `mount -t tmpfs -o size=${size}m,mode=700 tmpfs "$0" && echo mounted && exec cat`;
  const holder = spawn("unshare", [...UNSHARE, "sh", "-c", mount, w.home]);
  await once(holder.stdout, "data");
  const path = (name) => `/proc/${holder.pid}/root${w.home}/${name}`;
  for (const name of ["config.json", "journal.db"]) copyFileSync(join(w.home, name), path(name));

  const enter = ["nsenter", "-t", String(holder.pid), ...NSENTER, `--wd=${w.cwd}`];
  const program = [...enter, process.execPath, ...NODE_FLAGS, BIN];
  const json = async (...args) => JSON.parse((await w.start(["--output", "json", ...args], { program }).done).stdout);
  return {
    kept,
    json,
    path,
    free: () => freeBytes(path("")) / MIB,
    /** As another program would, to the last byte. */
    fill() {
      expect(() => appendFileSync(path("other"), Buffer.alloc(size * MIB))).toThrow("ENOSPC");
    },
    async [Symbol.asyncDispose]() {
      await json("daemon", "stop");
      holder.stdin.end();
    },
  };
}

const test = base.extend({
  async w({ w }, use) {
    needs("unshare", "nsenter", "mount");
    needsThat(CAN_MOUNT, "needs the right to mount a tmpfs in a namespace of its own");
    await use(w);
  },
});

const OLD = { conversations: 10, jobs: 2, events: 100, size: 10_000 };

async function expectReadable({ json, kept }) {
  expect(await json("ps", "--all")).toMatchObject({ ok: true });
  expect(await json("result", kept.id)).toMatchObject({ data: { reply: kept.reply } });
  expect(JSON.stringify(await json("doctor"))).toMatch(/the disk that holds \S+journal.db is full/);
}

async function expectGcToMakeRoom(disk) {
  expect(await disk.json("gc", "--older-than", "30d")).toMatchObject({ data: { jobs: 20 } });
  expect(disk.free()).toBeGreaterThan(12);
  expect(sizeOf(disk.path("reserve"))).toBeGreaterThan(0);
  expect(await disk.json("run", "fake", "again")).toMatchObject({ data: { status: "completed" } });
}

test("gc gives back a journal that is larger than the room beside it", async ({ w }) => {
  await using disk = await smallDisk(w, { size: 97, old: { ...OLD, events: 3000, size: 900 } });
  expect(disk.free()).toBeLessThan(40);
  await expectGcToMakeRoom(disk);
  expect(disk.free()).toBeGreaterThan(90);
});

test("after a job has filled the disk and halted the daemon, ps, result, doctor and gc work", async ({ w }) => {
  await using disk = await smallDisk(w, { size: 60, old: OLD });
  // The second time, the reserve has only what the first has left.
  for (let round = 0; round < 2; round++) {
    const { error } = await disk.json("run", "fake", [{ flood: 6000, size: 10_000 }, { hang: true }]);
    expect(error).toMatchObject({ code: "journal.unwritable", message: expect.stringContaining("disk is full") });
    await expect.poll(() => w.processes()).toEqual([]);
    await expectReadable(disk);
  }
  expect((await disk.json("ps", "--all")).data.jobs.at(-1)).toMatchObject({ status: "interrupted" });
  await expectGcToMakeRoom(disk);
});

test.for(["runs", "has stopped"])(
  "they work when another program fills the disk while the daemon %s",
  async (state, { w }) => {
    await using disk = await smallDisk(w, { size: 40, old: OLD });
    await disk.json("run", "fake", "makes the reserve");
    if (state === "has stopped") await disk.json("daemon", "stop");
    disk.fill();
    await expectReadable(disk);
    await expectGcToMakeRoom(disk);
  },
);

test("a message that fits the log but never the journal can be removed", async ({ w }) => {
  await using disk = await smallDisk(w, { size: 64, old: OLD });
  const { conversation } = (await disk.json("run", "fake", "hi")).data;
  const { error } = await disk.json("send", conversation, [{ flood: 2, size: 30 * MIB }, { hang: true }]);
  expect(error.code).toBe("journal.unwritable");
  await expect.poll(() => w.processes()).toEqual([]);
  expect(sizeOf(disk.path("journal.db-wal"))).toBeGreaterThan(30 * MIB);
  for (let start = 0; start < 2; start++) {
    expect(await disk.json("result", disk.kept.id)).toMatchObject({ data: { status: "completed" } });
    await disk.json("daemon", "stop");
  }
  expect(await disk.json("rm", conversation)).toMatchObject({ data: { jobs: 2 } });
  expect(disk.free()).toBeGreaterThan(30);
});

test("a turn whose record would fill the disk goes on without it", async ({ w }) => {
  await using disk = await smallDisk(w, { size: 64, old: { conversations: 0 } });
  repository(w.cwd, { a: "a\n" });
  const { data } = await disk.json(
    "run",
    "fake",
    JSON.stringify([shell("for n in 1 2 3; do head -c 30M /dev/urandom > $n; done")]),
  );
  expect([data.status, (await disk.json("undo", data.id)).error.message]).toEqual([
    "completed",
    expect.stringContaining("too little room"),
  ]);
  expect([(await disk.json("run", "fake", "again")).data.reply, disk.free() > 32]).toEqual(["again", true]);
});
