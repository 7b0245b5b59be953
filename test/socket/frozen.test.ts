import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { table } from "../../adapters/process/table.ts";
import { connect } from "../../src/index.ts";
import { test } from "../support/test.ts";

const NO_ANSWER = { code: "daemon.unreachable", message: expect.stringContaining("daemon stop --force") };
const SILENT = { ...NO_ANSWER, code: "daemon.silent" };
const HANGING = [{ helpers: true }, { touch: "ready" }, { hang: true }];

async function whileFrozen(pid, work) {
  process.kill(pid, "SIGSTOP");
  try {
    return await work();
  } finally {
    if (table.get(pid)) process.kill(pid, "SIGCONT");
  }
}

describe("a client's own timeout", () => {
  test("ends its wait for a daemon that froze before the greeting, which starts nothing later", async ({ w }) => {
    const id = await w.background("run", "fake", [{ hang: true }]);
    const commands = [
      ["wait", id],
      ["run", "fake", "hi"],
      ["send", "fake-1", "hi"],
    ];
    const ends = await whileFrozen(await w.daemonPid(), () =>
      Promise.all(commands.map((args) => w.json(...args, "--timeout", "1s"))),
    );
    expect(ends).toMatchObject(commands.map(() => ({ code: 75, error: NO_ANSWER })));
    expect((await w.json("ps", "--all")).data.jobs).toMatchObject([{ id }]);
  });

  test("ends its wait for a daemon that froze later, and a plain stop gives up too", async ({ w }) => {
    const id = await w.background("run", "fake", [{ ask: "make" }]);
    const pid = await w.daemonPid();
    await using agents = await connect({ home: w.home });
    // Each command shows that it has been greeted. Their times are long enough for that on a busy machine.
    const commands = [
      ["wait", id, "--timeout", "8s"],
      ["send", "fake-1", "hi", "--timeout", "1s"],
      ["daemon", "restart", "--when-idle"],
    ].map((args) => w.start(args));
    await expect
      .poll(() => commands.map(({ stderr }) => /Waiting|started job/.test(stderr)))
      .toEqual([true, expect.anything(), true]);
    await expect.poll(async () => (await agents.list()).jobs).toHaveLength(2);

    await whileFrozen(pid, async () => {
      await expect(agents.wait(id, { timeout: 0.1 })).rejects.toMatchObject(SILENT);
      const ends = await Promise.all(commands.map(({ done }) => done));
      expect(ends).toMatchObject(commands.map(() => ({ code: 1, stderr: SILENT.message })));
      expect(ends[0].stderr).toContain(`agentctl wait ${id}`);
    });
    expect(await agents.wait(id, { timeout: 0.1 })).toMatchObject({ status: "awaiting_approval" });
  });

  test("does not give up on a daemon that answers, however long the job is queued", async ({ w }) => {
    await w.background("run", "fake", [{ until: "go" }]);
    const pid = await w.daemonPid();
    await using agents = await connect({ home: w.home });
    const send = w.start(["send", "fake-1", "hi", "--timeout", "3s"]);
    await expect.poll(async () => (await agents.list()).jobs).toHaveLength(2);
    // Longer than that timeout and the patience after it.
    await agents.wait((await agents.list()).jobs[0].id, { timeout: 8.5 });
    w.write("go");
    expect([await send.done, await w.daemonPid()]).toMatchObject([{ code: 0, stdout: "hi\n" }, pid]);
  });
});

describe("daemon stop --force", () => {
  test("kills a frozen daemon, and returns when its agents have gone", async ({ w }) => {
    const id = await w.background("run", "fake", HANGING);
    await expect.poll(() => w.has("ready")).toBe(true);
    await whileFrozen(await w.daemonPid(), async () => {
      expect(await w.json("daemon", "stop", "--force")).toMatchObject({
        code: 0,
        data: { stopped: true, killed: true },
      });
      expect(await w.processes()).toEqual([]);
    });
    expect((await w.json("daemon", "stop", "--force")).data).toEqual({ stopped: false, killed: false });
    expect((await w.json("result", id)).data.status).toBe("interrupted");
    expect((await w.json("daemon", "stop", "--force")).data).toEqual({ stopped: true, killed: false });
  });

  test("leaves a daemon that is not managed, frozen or not", async ({ w }) => {
    const service = w.start(["daemon", "start", "--foreground"]);
    await expect.poll(() => service.stderr).toContain("is running");
    const force = () => w.json("daemon", "stop", "--force");
    const refusal = { code: 3, error: { code: "daemon.not_managed" } };
    expect([await force(), await whileFrozen(service.child.pid, force)]).toMatchObject([refusal, refusal]);
    service.child.kill("SIGTERM");
    expect((await service.done).code).toBe(0);
  });

  test("leaves a process that only has the recorded pid", async ({ w }) => {
    const { pid } = (await w.json("daemon", "start")).data;
    const stranger = spawn("cat");
    onTestFinished(() => void stranger.kill());
    const file = join(w.home, "run/daemon.json");
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), pid: stranger.pid }));
    expect(await whileFrozen(pid, () => w.json("daemon", "stop", "--force"))).toMatchObject({
      code: 75,
      error: { message: expect.stringContaining("none was stopped") },
    });
    expect([table.get(stranger.pid)?.pid, await w.daemonPid()]).toEqual([stranger.pid, pid]);
  });

  test("is refused inside a tree", async ({ w }) => {
    expect((await w.json("run", "fake", [{ cli: ["daemon", "stop", "--force"] }])).data.reply).toBe("3 access.denied;");
  });
});
