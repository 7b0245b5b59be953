import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

/** Runs a file of one test under this project's settings. */
function runTest(w, source, env) {
  symlinkSync(join(ROOT, "node_modules"), w.path("node_modules"));
  w.write(
    "one.test.js",
    `import { test } from "vitest"; import { needs } from "${ROOT}test/support/needs.js"; ${source}`,
  );
  w.write(
    "vitest.config.mjs",
    `import config from "${ROOT}vitest.config.js";
    const { reporters, projects } = config.test;
    export default { cacheDir: "cache", test: { reporters, setupFiles: projects[0].test.setupFiles } };`,
  );
  const program = [process.execPath, join(ROOT, "node_modules/vitest/vitest.mjs")];
  return w.start(["run", "--configLoader", "native"], { program, env }).done;
}

const LACKING = `test("it", () => { needs("sh", "no-such-program"); throw new Error("It went on"); })`;
const STRICT = { TEST_NO_SKIPS: "1" };

test.for([
  [
    "a test that lacks a program is skipped, and names it",
    LACKING,
    {},
    0,
    "1 skipped: needs no-such-program (one.test.js)",
  ],
  ["that fails a run that allows no skips", LACKING, STRICT, 1, "1 skipped: needs no-such-program"],
  ["so does any other skip", `test.skipIf(true)("it", () => {})`, STRICT, 1, "1 skipped: no reason was given"],
  ["a test that has its programs passes there", `test("it", () => needs("sh"))`, STRICT, 0, "passed"],
])("%s", async ([, source, env, code, printed], { w }) => {
  expect(await runTest(w, source, env)).toMatchObject({ code, stdout: expect.stringContaining(printed) });
});
