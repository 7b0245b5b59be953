import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterEach, beforeEach, describe, expect, onTestFinished, vi } from "vitest";
import { familyOf, findMembers, MARKS_VARIABLE } from "../../adapters/process/family.ts";
import { trackMembers } from "../../adapters/process/member-tracker.ts";
import { shellWords } from "../../adapters/process/shell-words.ts";
import { SupervisedProcess } from "../../adapters/process/supervised.ts";
import { signal, sweep } from "../../adapters/process/sweep.ts";
import { linuxTable } from "../../adapters/process/table-linux.ts";
import { psTable } from "../../adapters/process/table-ps.ts";
import { needs, needsLinux } from "../support/needs.js";
import { NODE_FLAGS } from "../support/snapshot.js";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

const chosen = vi.hoisted(() => ({ table: undefined }));
vi.mock("../../adapters/process/table.ts", async (original) => ({
  ...(await original()),
  get table() {
    return chosen.table;
  },
}));

beforeEach(() => (needsLinux(), needs("setsid")));
// The workspace then looks for leftovers, one process at a time.
afterEach(() => void (chosen.table = linuxTable));

const IDLE_NODE = shellWords([process.execPath, "-e", "console.log(process.pid); setInterval(() => {}, 1e6)"]);
const isAlive = (pid) => linuxTable.get(pid) !== undefined;

/** Has processes read as on macOS. Returns a function that lists the flags of each `ps` so far. */
function useApplePs(w) {
  const standIn = [process.execPath, ...NODE_FLAGS, join(ROOT, "test/support/apple-ps.js"), w.write("ps.log", "")];
  const program = w.write("ps", `#!/bin/sh\nexec ${shellWords(standIn)} "$@"\n`);
  chmodSync(program, 0o755);
  chosen.table = psTable(program);
  return () => readFileSync(w.path("ps.log"), "utf8").split("\n").slice(0, -1);
}

/** Runs a script that prints so many pids, and then waits for its input to end. */
async function start(script, count) {
  const program = { command: "/bin/sh", args: ["-c", script], cwd: "/", env: { PATH: process.env.PATH } };
  const child = new SupervisedProcess(program, crypto.randomUUID(), String);
  const pids = [];
  for await (const line of createInterface(child.stdout)) if (pids.push(Number(line)) === count) break;
  const started = pids.map((pid) => linuxTable.get(pid));
  onTestFinished(() => {
    for (const entry of started) if (linuxTable.get(entry.pid)?.started === entry.started) signal(entry.pid, "SIGKILL");
    child.stdin.destroy();
  });
  await child.identified;
  return { child, pids };
}

describe.for([
  ["Linux", () => (chosen.table = linuxTable)],
  ["macOS", useApplePs],
])("with the process table of %s", ([, useTable]) => {
  test("a sweep ends the child's group, and a marked orphan in a session of its own", async ({ w }) => {
    useTable(w);
    const { child, pids } = await start(`(sleep 600 & echo $!); (setsid ${IDLE_NODE} &); read line`, 2);
    expect(await child.kill()).toEqual([]);
    expect([child.pid, ...pids].filter(isAlive)).toEqual([]);
  });

  test("a sweep leaves a stranger that has the mark among its arguments", async ({ w }) => {
    useTable(w);
    const { child } = await start("echo $$; read line", 1);
    const args = ["-e", "process.stdin.resume()", `${MARKS_VARIABLE}=${child.family.mark}`, "NEXT=word"];
    const stranger = spawn(process.execPath, args, { env: {} });
    await child.kill();
    stranger.stdin.end();
    expect(await once(stranger, "exit")).toEqual([0, null]);
  });

  test("an old record finds an unmarked orphan that began with its session, and no later session's", async ({ w }) => {
    useTable(w);
    const { child, pids } = await start("(env -i /bin/sleep 600 >/dev/null 2>&1 & echo $!); read line", 1);
    child.stdin.end();
    await child.exited;
    const record = { mark: "gone", known: child.family.known, stale: true };
    const minute = 60_000 / chosen.table.startUnit;
    const ofEarlierLeader = { ...record, known: record.known.map((id) => ({ ...id, started: id.started - minute })) };
    expect(await findMembers(ofEarlierLeader)).toEqual([]);
    expect((await findMembers(record)).map(({ pid }) => pid)).toEqual(pids);
  });

  test("an orphan that shows no mark is swept, if it was seen while its parent lived", async ({ w }) => {
    useTable(w);
    const { child, pids } = await start("setsid env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' & read line", 1);
    const { promise: seen, resolve } = Promise.withResolvers();
    using _ = trackMembers({ children: () => [child], isAtWork: () => true, onChange: resolve });
    await seen;
    child.stdin.end();
    await child.exited;

    expect(await findMembers({ ...child.family, seen: undefined })).toEqual([]);
    // As the watchdog gets it.
    expect(await sweep(JSON.parse(JSON.stringify(child.family)))).toEqual([]);
    expect(pids.filter(isAlive)).toEqual([]);
  });
});

describe("on macOS", () => {
  const MANY = "for each in $(seq 100); do sleep 600 & echo $!; done; read line";
  /** Only the reads of one process block. */
  const blocking = (calls) => calls.filter((flags) => !flags.startsWith("-A"));

  test("a stop starts `ps` a few times however many processes there are, and never waits for it", async ({ w }) => {
    const calls = useApplePs(w);
    const { child, pids } = await start(MANY, 100);
    await child.hangUp();
    await child.kill();
    expect(pids.filter(isAlive)).toEqual([]);
    // One for the start, two for the hang-up, two for each of two scans, and at most 13 until all have died.
    expect(calls().length).toBeLessThanOrEqual(20);
    expect(blocking(calls())).toEqual([]);
  });

  test("a caller's family is found with two, however deep it is", async ({ w }) => {
    const calls = useApplePs(w);
    const nested = [1, 2, 3].reduce(
      (inner) => `${shellWords(["setsid", "sh", "-c", inner])}; :`,
      "echo $$; sleep 600; :",
    );
    const { child, pids } = await start(nested, 1);
    const [before, { family }] = [calls().length, child];
    const view = await chosen.table.view(MARKS_VARIABLE);
    expect([familyOf(view, pids[0], [family]), familyOf(view, process.pid, [family])]).toEqual([family, undefined]);
    expect([calls().length - before, blocking(calls())]).toEqual([2, []]);
    await child.kill();
  });
});
