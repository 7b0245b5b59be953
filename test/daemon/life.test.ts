import { readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { delegate, lines, test } from "../support/test.ts";

describe("the daemon", () => {
  test("is not started by status or stop", async ({ w }) => {
    expect(await w.json("daemon", "status")).toMatchObject({
      code: 0,
      command: "daemon.status",
      data: { running: false, managed: false, pid: null, version: null },
    });
    expect(await w.json("daemon", "stop")).toMatchObject({ code: 0, data: { stopped: false } });
    expect(await w.processes()).toEqual([]);
  });

  test("is one, however many commands race to start it, also after a crash", async ({ w }) => {
    for (let round = 0; round < 2; round++) {
      const pids = await Promise.all(Array.from({ length: 6 }, async () => (await w.json("daemon", "start")).data.pid));
      expect(new Set(pids).size).toBe(1);
      await expect.poll(() => w.processes()).toEqual([pids[0]]);
      process.kill(pids[0], "SIGKILL");
    }
  });

  test("is reused by start, and replaced by --replace", async ({ w }) => {
    const { pid } = (await w.json("daemon", "start")).data;
    expect((await w.run("daemon", "start")).stdout).toContain(`already running, and was reused (pid ${pid}`);
    const { data } = await w.json("daemon", "start", "--replace");
    expect(data).toMatchObject({ running: true, managed: true, reused: false });
    expect(await w.processes()).toEqual([data.pid]);
  });

  test("in the foreground is not ours to stop", async ({ w }) => {
    const service = w.start(["daemon", "start", "--foreground"]);
    await expect
      .poll(async () => (await w.json("daemon", "status")).data)
      .toMatchObject({ managed: false, pid: service.child.pid });
    for (const args of [["stop"], ["restart"], ["start", "--replace"]]) {
      expect(await w.run("daemon", ...args)).toMatchObject({
        code: 3,
        stderr: expect.stringMatching(/not managed.*no process was stopped/),
      });
    }
    await w.run("run", "fake", "hi");
    service.child.kill("SIGTERM");
    expect((await service.done).code).toBe(0);
    expect(await w.processes()).toEqual([]);
  });

  test("interrupts what runs when it is stopped, and the waiting caller hears of it", async ({ w }) => {
    const run = w.start([
      "run",
      "fake",
      [{ say: "so far" }, delegate([{ helpers: true }, { touch: "ready" }, { hang: true }])],
      "--output",
      "json",
    ]);
    await expect.poll(() => w.has("ready")).toBe(true);
    expect((await w.json("daemon", "stop")).data).toEqual({ stopped: true, interrupted: ["fake-1"] });
    expect(await w.agentProcesses()).toEqual([]);
    expect(JSON.parse((await run.done).stdout).error.code).toMatch(/job\.interrupted|daemon\.lost/);
    expect((await w.json("ps", "--all")).data.jobs).toMatchObject([
      { status: "interrupted", reply: expect.stringMatching(/^so far/) },
      { status: "interrupted" },
    ]);
  });

  test("restarts --when-idle after background work and its report, but not for an idle child", async ({ w }) => {
    await w.run("run", "fake", "idle");
    const id = await w.background("run", "fake", [delegate([{ until: "go" }], { background: true })]);
    await expect.poll(async () => (await w.json("result", id)).data.status).toBe("completed");
    const before = await w.daemonPid();
    const restart = w.start(["daemon", "restart", "--when-idle"]);
    await expect.poll(() => restart.stderr).toContain("Waiting");
    expect(await w.daemonPid()).toBe(before);
    w.write("go");
    expect((await restart.done).code).toBe(0);
    expect(await w.daemonPid()).not.toBe(before);
    expect((await w.json("result", id)).data.reports).toMatchObject([{ status: "completed" }]);
  });

  test("stops with its agents when its home is deleted", async ({ w }) => {
    await w.background("run", "fake", [{ touch: "ready" }, { hang: true }]);
    await expect.poll(() => w.has("ready")).toBe(true);
    rmSync(w.home, { recursive: true, maxRetries: 5 });
    await expect.poll(() => w.processes()).toEqual([]);
  });

  test("keeps its files from other users, and no caller's environment in them", async ({ w }) => {
    const home = join(w.folder, "fresh");
    const env = { AGENTCTL_HOME: home, API_KEY: "planted-secret" };
    await w.start(["--config", join(w.home, "config.json"), "run", "fake", "hi"], { env }).done;
    const token = w
      .received("session/new")[0]
      .params.mcpServers[0].env.find(({ name }) => name === "AGENTCTL_TOKEN").value;
    const paths = ["", ...readdirSync(home, { recursive: true })].map((name) => join(home, name));
    expect(paths).toContain(join(home, "run/socket"));
    expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
    const stored = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
    const status = (await w.start(["daemon", "status", "--output", "json"], { env }).done).stdout;
    await w.start(["daemon", "stop"], { env }).done;
    expect(stored.join() + status).not.toMatch(new RegExp(`planted-secret|${token}`));
  });
});

describe("AGENTCTL_HOME", () => {
  test.for([
    ["with odd characters", `it's a "hōme": $HOME ?#%20`],
    ["too long for a socket", "x".repeat(150)],
  ])("%s works, under any spelling", async ([, name], { w }) => {
    const config = join(w.home, "config.json");
    w.env.AGENTCTL_HOME = join(w.folder, name);
    expect((await w.run("--config", config, "run", "fake", [{ cli: ["run", "fake", "deep"] }])).stdout).toBe(
      "0 deep;\n",
    );
    const pid = await w.daemonPid();
    symlinkSync(w.env.AGENTCTL_HOME, w.path("link"));
    for (const spelling of [`../${name}/`, `~/${name}`, "link"]) {
      expect((await w.start(["daemon", "status"], { env: { AGENTCTL_HOME: spelling } }).done).stdout).toContain(
        `pid ${pid}`,
      );
    }
  });

  test("too long for SQLite is refused, unless it links to a journal elsewhere", async ({ w }) => {
    const [elsewhere, config] = [w.home, ["--config", join(w.home, "config.json")]];
    await w.run("run", "fake", "hi");
    await w.run("daemon", "stop");
    w.env.AGENTCTL_HOME = join(w.folder, ...Array(4).fill("x".repeat(200)));
    expect(await w.run(...config, "run", "fake", "hi")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Set AGENTCTL_HOME to a shorter"),
    });
    symlinkSync(elsewhere, join(w.env.AGENTCTL_HOME, "storage"));
    expect((await w.run(...config, "send", "fake-1", [{ history: true }])).stdout).toBe("2 prompts\n");
  });

  test("that is a file is refused with the way out", async ({ w }) => {
    expect(await w.start(["ps"], { env: { AGENTCTL_HOME: w.write("file") } }).done).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Set AGENTCTL_HOME"),
    });
  });
});

describe("daemon logs", () => {
  test("prints the last lines", async ({ w }) => {
    await w.run("run", "fake", "hi");
    expect(lines((await w.run("daemon", "logs", "--lines", "1")).stdout)).toMatchObject([{ msg: "Started a child" }]);
    expect(await w.json("daemon", "logs", "--follow")).toMatchObject({
      code: 2,
      command: "daemon.logs",
      error: { code: "usage.invalid" },
    });
  });

  test("followed as jsonl ends on an interrupt with a sequenced line and nothing on stderr", async ({ w }) => {
    const following = w.start(["daemon", "logs", "--follow", "--output", "jsonl"]);
    await w.run("daemon", "start");
    await expect.poll(() => following.stdout).toContain("Daemon started");
    following.child.kill("SIGINT");
    const { code, stdout, stderr } = await following.done;
    expect([code, stderr]).toEqual([130, ""]);
    expect(lines(stdout)).toMatchObject([
      { sequence: 1, type: "event" },
      { sequence: 2, type: "error", error: { code: "operation.cancelled" } },
    ]);
  });
});
