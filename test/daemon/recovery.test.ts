import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { BIN } from "../support/workspace.js";
import { World } from "../support/world.ts";

const crash = async (w) => process.kill(await w.daemonPid(), "SIGKILL");

describe("after a crash", () => {
  test("every acknowledged job is there, and no prompt is sent again", async ({ w }) => {
    const whole = (await w.json("run", "fake", "whole")).data;
    const running = await w.background("run", "fake", [{ say: "so far" }, { ask: "make" }]);
    const queued = await w.background("send", "fake-2", "never sent");
    await expect.poll(async () => (await w.json("approvals")).data.approvals).toHaveLength(1);
    const [approval] = (await w.json("approvals")).data.approvals;
    await crash(w);

    expect((await w.json("result", whole.id)).data).toEqual(whole);
    expect(await w.json("wait", running)).toMatchObject({ code: 1, data: { status: "interrupted", reply: "so far" } });
    expect((await w.json("logs", queued)).data.events).toMatchObject([
      { prompt: [{ text: "never sent" }] },
      { status: "interrupted" },
    ]);
    expect((await w.json("approve", approval.id)).error).toEqual({
      code: "approval.not_pending",
      message: expect.stringContaining("withdrawn"),
    });
    expect((await w.run("send", "fake-2", [{ history: true }])).stdout).toBe("2 prompts\n");
  });

  test("a caller that was waiting says what happened and how to collect", async ({ w }) => {
    const run = w.start(["run", "fake", [{ say: "so far" }, { hang: true }]]);
    await expect.poll(() => run.stdout).toBe("so far");
    await crash(w);
    const { code, stderr } = await run.done;
    const [, command] = /daemon has ended.*Collect it with: agentctl (.*)/.exec(stderr);
    expect(code).toBe(1);
    expect(await w.run(...command.split(" "))).toMatchObject({ code: 1, stdout: "so far\n" });
  });

  test.for(["SIGKILL", "SIGTERM"])(
    "by %s, a report waits for a caller and runs in that caller's environment",
    async (signal, { w }) => {
      const id = await w.background("run", "fake", [
        { onReport: [{ env: ["WHO"] }] },
        delegate([{ hang: true }], { background: true }),
      ]);
      await expect.poll(async () => (await w.json("result", id)).data.status).toBe("completed");
      process.kill(await w.daemonPid(), signal);
      await expect.poll(() => w.processes()).toEqual([]);

      expect((await w.json("ps")).data.jobs).toMatchObject([{ settled: false }, { status: "interrupted" }]);
      expect((await w.start(["wait", id], { env: { WHO: "me" } }).done).stdout).toContain('{"WHO":"me"}');
      expect(w.received("session/prompt").at(-1).params.prompt[0].text).toContain("fake-2): interrupted");
    },
  );

  test("a result is reported once, and a cancelled parent stays asleep", async () => {
    await using world = await World.open();
    const roots = [await world.run({ name: "reported" }), await world.run({ name: "cancelled" })];
    for (const { conversation } of roots) {
      await world.run({}, world.inside(conversation));
      await world.rest(world.child(conversation).finish());
    }
    await world.rest(world.child("fake-1").finish());
    roots[1].cancel().catch(() => {});
    await world.rest();
    await world.crash();
    const [reported, cancelled] = await world.user.wait(roots.map(({ id }) => id));
    expect(reported.reports).toMatchObject([{ status: "interrupted" }]);
    expect(cancelled.reports).toMatchObject([{ status: "cancelled", startedAt: null }]);
  });

  test("a job has lasted until the last stored event, and not through the time that the daemon was down", async () => {
    await using world = await World.open();
    const { id } = await world.run();
    await world.advance(5000);
    await world.run();
    await world.crash({ downFor: 3_600_000 });
    const { status, startedAt, endedAt } = await world.user.result(id);
    expect([status, Date.parse(endedAt) - Date.parse(startedAt)]).toEqual(["interrupted", 5000]);
  });
});

describe("a journal", () => {
  async function refusedUntouched(w, code) {
    const file = join(w.home, "journal.db");
    const before = readFileSync(file);
    expect(await w.json("ps")).toMatchObject({ code: 1, error: { code, message: expect.stringContaining(file) } });
    expect(readFileSync(file).equals(before)).toBe(true);
  }

  test("from a newer version is refused untouched", async ({ w }) => {
    await w.run("run", "fake", "hi");
    await w.run("daemon", "stop");
    const database = new DatabaseSync(join(w.home, "journal.db"));
    database.exec("PRAGMA user_version = 99");
    database.close();
    await refusedUntouched(w, "journal.too_new");
  });

  test.for([
    ["throughout", 0],
    ["past its first page", 4096],
  ])("that is damaged %s is refused untouched", async ([, from], { w }) => {
    await w.run("run", "fake", "hi");
    await w.run("daemon", "stop");
    writeFileSync(join(w.home, "journal.db"), readFileSync(join(w.home, "journal.db")).fill("junk", from));
    await refusedUntouched(w, "journal.damaged");
  });

  test("that cannot grow stops the tree with a clear error, and keeps what it had", async ({ w }) => {
    const kept = (await w.json("run", "fake", "kept")).data;
    await w.run("daemon", "stop");
    // The limit on file size makes writes fail as a full disk does, and needs no privilege.
    await w.start(["daemon", "start"], {
      program: ["sh", "-c", 'ulimit -f 4096; exec "$@"', "sh", process.execPath, BIN],
    }).done;
    const { code, error } = await w.json("run", "fake", [
      { helpers: true },
      { flood: 1000, size: 10_000 },
      { hang: true },
    ]);
    expect([code, error.code, error.message]).toEqual([
      1,
      "journal.unwritable",
      expect.stringContaining("Free some disk space"),
    ]);
    await expect.poll(() => w.processes()).toEqual([]);
    expect((await w.json("ps", "--all")).data.jobs).toMatchObject([
      kept,
      { status: "interrupted", reply: expect.stringMatching(/^x+$/) },
    ]);
  });
});
