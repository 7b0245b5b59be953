import { fileURLToPath } from "node:url";
import { configDefaults, defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { SkipReporter } from "./test/support/skip-reporter.js";

// Generous, because a limit here only ends a test that has already failed.
const patience = { testTimeout: 120_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 20 } } };
const support = (name) => fileURLToPath(new URL(`test/support/${name}`, import.meta.url));
const shared = { ...patience, setupFiles: [support("needs-setup.js"), support("patient-polls.js")] };

/** These are costly, and seldom fail for an ordinary change. So `npm test` leaves them to CI. */
const SLOW = [
  // The exploration, and long random runs.
  "test/testing/{explore,simulator-slice,simulated-plans}.test.ts",
  "test/core/transition.test.ts",
  "test/chaos/{chaos,plans}.test.ts",
  "test/sandbox/never-widens.test.ts",
  "test/work/never-loses-a-byte.test.ts",
  "test/work/model/model.test.ts",
  // Installs by real package managers, and old releases.
  "test/package/{install,released}.test.ts",
  "test/sandbox/packages.test.ts",
  "test/work/{node,python,fetched}-dependencies.test.ts",
  "test/work/dependencies-in-a-sandbox.test.ts",
  // Real test runners and compilers, several times for each case.
  "test/verdicts/cheats.test.ts",
  // Tens or hundreds of megabytes.
  "test/core/large-output.test.ts",
  "test/daemon/full-disk.test.ts",
  // Each test starts Vitest anew.
  "test/testing/needs.test.ts",
];

// On a clean checkout Vitest starts with the largest files. These small ones would then run last, with a core idle.
const LONGEST = /\/(?:explore|install|simulator-slice|never-loses-a-byte|never-widens)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => LONGEST.test(b.moduleId) - LONGEST.test(a.moduleId));
  }
}

export default defineConfig({
  test: {
    maxWorkers: 3,
    reporters: [...configDefaults.reporters, new SkipReporter()],
    sequence: { sequencer: LongestFirst },
    globalSetup: "test/support/snapshot.js",
    projects: [
      {
        test: {
          ...shared,
          name: "main",
          isolate: false,
          setupFiles: [support("shared-worker.js"), ...shared.setupFiles],
          include: ["test/**/*.test.ts"],
          exclude: ["test/{agents,browser,fleet,ssh}/**", ...SLOW],
        },
      },
      { test: { ...shared, name: "slow", include: SLOW } },
      { test: { ...shared, name: "ssh", include: ["test/ssh/*.test.ts"] } },
      {
        test: {
          ...shared,
          name: "fleet",
          include: ["test/fleet/*.test.ts"],
          globalSetup: "test/fleet/install.js",
          // Most polls here start the CLI and wait for seconds, on cores that the workers need.
          expect: { poll: { ...patience.expect.poll, interval: 250 } },
        },
      },
      { test: { ...shared, name: "browser", include: ["test/browser/*.test.ts"] } },
      { test: { ...shared, name: "agents", include: ["test/agents/*.test.ts"] } },
      { test: { ...shared, name: "more-agents", include: ["test/agents/more/*.test.ts"], testTimeout: 240_000 } },
    ],
  },
});
