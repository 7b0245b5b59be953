import { existsSync } from "node:fs";
import { expect, onTestFinished, vi } from "vitest";
import { runHelper } from "../../adapters/process/run-helper.ts";
import { test } from "../support/test.ts";

const run = (w, line, timeLimit = 60_000) =>
  runHelper(
    { command: "/bin/sh", args: ["-c", line], cwd: w.cwd, env: w.env },
    { input: "secret\n", timeLimit, hide: (text) => text.replaceAll("secret", "[credential]") },
  );

test("a helper that fails says why, without credentials", async ({ w }) => {
  await expect(run(w, "cat >&2; exit 3")).rejects.toThrow("The command exited with code 3. [credential]");
});

test.for([
  ["with", process.env.PATH],
  ["without", "/nowhere"],
])("a helper that takes too long is killed with its children, %s ps", async ([, path], { w }) => {
  vi.stubEnv("PATH", path);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(run(w, "sleep 600 & touch started; wait", 1500)).rejects.toThrow("took too long");
  expect(existsSync(w.path("started"))).toBe(true);
  await expect.poll(() => w.processes()).toEqual([]);
});
