import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as Effect from "effect/Effect";
import { describe, expect, onTestFinished, vi } from "vitest";
import { tryLock } from "../../adapters/journal/lock.ts";
import { table } from "../../adapters/process/table.ts";
import { acquireDaemon } from "../../src/daemon/daemon.ts";
import { findHome } from "../../src/home.ts";
import { createOrchestrator } from "../../src/index.ts";
import { lines, test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";

const logOf = (w) => lines(readFileSync(join(w.home, "daemon.log"), "utf8"));

function isUnlocked(w) {
  const unlock = tryLock(join(w.home, "lock.db"));
  unlock?.();
  return unlock !== undefined;
}

test.for(["SIGTERM", "SIGINT", "SIGHUP"])(
  "a daemon says who it is in its run folder, and at %s releases everything",
  async (signal, { w }) => {
    const { pid } = (await w.json("daemon", "start")).data;
    const record = JSON.parse(readFileSync(join(w.home, "run/daemon.json"), "utf8"));
    expect(record).toEqual({ pid, started: table.get(pid).started, managed: true });
    process.kill(pid, signal);
    await expect.poll(() => table.get(pid)).toBeUndefined();
    expect([existsSync(join(w.home, "run")), logOf(w).at(-1).msg]).toEqual([false, "Daemon stopped"]);
  },
);

test("an uncaught exception or an unhandled rejection is logged, and costs no job", async ({ w }) => {
  const defect = w.write(
    "defect.cjs",
    'process.on("SIGUSR2", () => { Promise.reject(new Error("rejected")); throw new Error("thrown"); })',
  );
  const daemon = w.start(["daemon", "start", "--foreground"], { program: [process.execPath, "-r", defect, BIN] });
  await expect.poll(() => daemon.stderr).toContain("is running");
  const id = await w.background("run", "fake", [{ touch: "ready" }, { until: "go" }, { say: "done" }]);
  await expect.poll(() => w.has("ready")).toBe(true);
  daemon.child.kill("SIGUSR2");
  await expect
    .poll(() => logOf(w).filter(({ level }) => level === "error"))
    .toMatchObject([{ cause: "thrown", stack: expect.stringContaining("defect.cjs") }, { cause: "rejected" }]);
  w.write("go");
  expect((await w.json("wait", id)).data).toMatchObject({ status: "completed", reply: "done" });
  daemon.child.kill("SIGTERM");
  expect((await daemon.done).code).toBe(0);
});

describe("a journal that fails during recovery", () => {
  async function leaveUnrecoverableJob(w) {
    await w.background("run", "fake", [{ touch: "ready" }, { hang: true }]);
    await expect.poll(() => w.has("ready")).toBe(true);
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
    using database = new DatabaseSync(join(w.home, "journal.db"));
    database.exec("CREATE TRIGGER planted BEFORE UPDATE ON jobs BEGIN SELECT RAISE(FAIL, 'a planted failure'); END");
  }

  test("is the cause with which an embedder's or a daemon's start fails, and nothing stays held", async ({ w }) => {
    await leaveUnrecoverableJob(w);
    vi.stubEnv("TMPDIR", w.path("tmp"));
    onTestFinished(() => void vi.unstubAllEnvs());
    mkdirSync(w.path("tmp"));
    const cause = { name: "AgentctlError", message: expect.stringContaining("a planted failure") };

    await expect(createOrchestrator({ home: w.home })).rejects.toMatchObject(cause);
    expect([isUnlocked(w), readdirSync(w.path("tmp"))]).toEqual([true, []]);

    const handlers = process.listenerCount("uncaughtException");
    const start = Effect.scoped(acquireDaemon(findHome({}, w.home), { managed: false }));
    expect(await Effect.runPromise(Effect.flip(start))).toMatchObject(cause);
    expect([isUnlocked(w), existsSync(join(w.home, "run"))]).toEqual([true, false]);
    expect(process.listenerCount("uncaughtException")).toBe(handlers);
    expect(logOf(w).at(-2)).toMatchObject({ msg: "Could not start", cause: cause.message });
  });
});

test("when the installation goes, work goes on, errors say to restart, and the watchdog still sweeps", async ({
  w,
}) => {
  const copy = join(w.folder, "installation");
  for (const part of ["package.json", "bin", "dist/programs", "dist/page"])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  w.configure({ agents: { fake: w.agent({ stubborn: true }) } });
  await w.start(["daemon", "start"], { program: [process.execPath, join(copy, "bin/agentctl.cjs")] }).done;
  // No child has run yet, so there is no watchdog either.
  renameSync(copy, `${copy}-moved`);

  const id = await w.background("run", "fake", [{ helpers: true }, { say: "at work" }, { hang: true }]);
  await expect.poll(async () => (await w.json("result", id)).data.reply).toBe("at work");
  const restart = { code: "daemon.version", message: expect.stringContaining("agentctl daemon restart") };
  expect((await w.json("web", "--port", "0")).error).toMatchObject(restart);
  expect((await w.json("run", "demo", "hi")).error).toMatchObject(restart);
  expect(logOf(w).map(({ msg }) => msg)).toContain("Started a child");

  process.kill(await w.daemonPid(), "SIGKILL");
  await expect.poll(() => w.processes()).toEqual([]);
});
