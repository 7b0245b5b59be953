import { chmodSync } from "node:fs";
import { describe, expect } from "vitest";
import { lackOfSetUp } from "../../src/core/workspaces/missing-program.ts";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { repository, shell } from "../support/repo.ts";

const turns = (w) => w.received("session/prompt").length;

describe("a check that cannot start", () => {
  test.for([
    ["nolint .", "`nolint` is missing"],
    ["echo first && tools/nolint", "`tools/nolint` is missing"],
    ["bash -c nolint", "`nolint` is missing", "bash"],
    ["zsh -c nolint", "`nolint` is missing", "zsh"],
    ["env nolint", "`nolint` is missing"],
    ["make test", "`nolint` is missing", "make"],
    ["make both", "`nolint` is missing", "make"],
    ["./plain", "`./plain` cannot be run"],
    ["nolint 2>/dev/null", "it exited with code 127, which means that a program is missing"],
  ])("takes no further round: %s", async ([check, cause, ...programs], { w }) => {
    needs(...programs);
    repository(w.cwd, { plain: "", Makefile: "test:\n\tnolint .\nboth:\n\tnolint . && true\n" });
    const { code, error, data } = await w.json(
      "run",
      "fake",
      [shell("echo work > new")],
      "--worktree",
      "--check",
      check,
    );
    expect([code, error.code, turns(w)]).toEqual([1, "check.failed", 1]);
    expect(error.message).toContain(`could not start: ${cause}.`);
    expect(error.message).toMatch(/worktree\.setup.*agentctl init.*agentctl resume fake-1/);
    expect(data.check).toEqual({
      command: check,
      passed: false,
      rounds: 1,
      changedTests: [],
      output: expect.any(String),
    });
  });

  test("passes on a resume, once the program is there", async ({ w }) => {
    expect((await w.json("run", "fake", "hi", "--check", "nolint")).error.message).toContain("`nolint` is missing");
    chmodSync(w.write("../bin/nolint", "#!/bin/sh\n"), 0o700);
    expect(await w.json("resume", "fake-1")).toMatchObject({ code: 0, data: { check: { passed: true } } });
  });

  test("passes on a resume, once the set-up brings the program", async ({ w }) => {
    repository(w.cwd, { ".gitignore": "tools\n" });
    await w.json("run", "fake", [shell("echo work > new")], "--worktree", "--check", "tools/lint");
    w.configure({ worktree: { setup: "mkdir tools && ln -s /usr/bin/true tools/lint" } });
    expect(await w.json("resume", "fake-1")).toMatchObject({ code: 0, data: { check: { passed: true } } });
    expect((await w.json("diff", "fake-1")).data.files).toMatchObject([{ path: "new" }]);
  });

  describe.for([[["--worktree"]], [[]]])("gets its round, with %s, if the agent", ([flags]) => {
    test.for([
      ["has deleted the program", "rm run.sh"],
      ["has renamed it", "mv run.sh other.sh"],
      ["has changed its mode", "chmod -x run.sh"],
      ["has brought in the name", "echo nolint >> run.sh"],
    ])("%s", async ([, damage], { w }) => {
      chmodSync(w.write("run.sh", "#!/bin/sh\n"), 0o755);
      repository(w.cwd, { a: "" });
      const { error } = await w.json("run", "fake", [shell(damage)], ...flags, "--check", "./run.sh", "--rounds", "2");
      expect([turns(w), error.message]).toEqual([2, expect.stringContaining("after 2 turns")]);
    });
  });

  const lackIn = (exitCode, output, patch = "") => lackOfSetUp({ exitCode, output }, async () => patch);

  test.for([
    ["npm", 127, "> p@1.0.0 test\n> jest\n\nsh: 1: jest: not found\nnpm notice"],
    ["yarn", 127, "$ jest\n/bin/sh: 1: jest: not found\nerror Command failed with exit code 127."],
    ["yarn 4", 127, "command not found: jest"],
    ["macOS's sh", 127, "sh: jest: command not found"],
    ["pnpm -r", 1, "$ jest\n/bin/sh: 1: jest: not found\n[ELIFECYCLE] Test failed. See above for more details."],
    ["an older pnpm -r", 1, "a test$ jest\na test: sh: 1: jest: not found\na test: Failed\n"],
    ["pnpm exec", 1, 'Error: ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\n\n  × Command "jest" not found\n'],
    ["env", 127, "/usr/bin/env: ‘jest’: No such file or directory\r\n"],
    ["python -m", 1, "/p/.venv/bin/python: No module named jest\n"],
  ])("is named from the words of %s", async ([, exitCode, output]) => {
    expect(await lackIn(exitCode, output)).toBe("`jest` is missing");
  });

  test.for([
    [1, "sh: 1: jest: not found\n1 test failed"],
    [1, "Error: user: not found\n[ELIFECYCLE] Test failed."],
    [1, "ModuleNotFoundError: No module named 'x'"],
    [2, "sh: 1: jest: not found\nmake: [Makefile:2: a] Error 127 (ignored)\nmake: *** [Makefile:4: b] Error 1"],
  ])("is not one that has failed with %i after %j", async ([exitCode, output]) => {
    expect(await lackIn(exitCode, output)).toBeUndefined();
  });

  test("is not blamed on an agent that only uses the program's library, or works near its name", async () => {
    const patch = `diff --git a/jest/a.js b/jest/a.js\n--- a/jest/a.js\n+++ b/jest/a.js\n@@ -1 +1,3 @@ jest\n run jest\n+import { jest } from "x";\n+jest.fn(majestic);\n`;
    expect(await lackIn(127, "sh: 1: jest: not found", patch)).toBe("`jest` is missing");
  });
});
