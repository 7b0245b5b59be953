import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needsLinux } from "../support/needs.js";

describe("a child's output", () => {
  test("of 20 MB in one update arrives whole", async ({ w }) => {
    expect((await w.json("run", "fake", [{ flood: 1, size: 20e6 }])).data.reply).toHaveLength(20e6);
  });

  test("that is one endless line fails that job alone", async ({ w }) => {
    const bystander = await w.background("run", "fake", [{ until: "go" }, { say: "fine" }]);
    expect((await w.json("run", "fake", [{ flood: 1e6, size: 1e6, raw: true }])).error).toEqual({
      code: "limit.size",
      message: expect.stringContaining("64 MiB"),
    });
    w.write("go");
    expect((await w.run("wait", bystander)).stdout).toBe("fine\n");
  });

  test("of 200 MB loses nothing to a reader that does not read, and does not pile up in memory", async ({ w }) => {
    needsLinux();
    w.useRealProcesses();
    const id = await w.background("run", "fake", [{ flood: 20_000, size: 10_000 }]);
    const reader = w.start(["logs", id, "--follow"]);
    reader.child.stdout.removeAllListeners("data").pause();
    await expect.poll(async () => (await w.json("ps")).data.jobs, { timeout: 90_000 }).toEqual([]);
    const peak = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;
    expect(peak(reader.child.pid)).toBeLessThan(200e6);
    expect(peak(await w.daemonPid())).toBeLessThan(200e6);

    let count = 0;
    reader.child.stdout
      .on("data", (text) => (count += text.match(/x+/g)?.reduce((sum, run) => sum + run.length, 0) ?? 0))
      .resume();
    await reader.done;
    expect(count).toBe(200e6);
  });
});
