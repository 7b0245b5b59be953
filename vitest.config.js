import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

// Generous, because a limit here only ends a test that has already failed.
const patience = { testTimeout: 120_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000, interval: 20 } } };

// On a clean checkout Vitest starts with the largest files. These small ones would then run last, with a core idle.
const LONGEST = /\/(?:explore|install|simulator)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => LONGEST.test(b.moduleId) - LONGEST.test(a.moduleId));
  }
}

export default defineConfig({
  test: {
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    globalSetup: "test/support/snapshot.js",
    projects: [
      {
        test: {
          ...patience,
          name: "main",
          include: ["test/**/*.test.ts"],
          exclude: ["test/{agents,browser,fleet,ssh}/**"],
        },
      },
      { test: { ...patience, name: "ssh", include: ["test/ssh/*.test.ts"] } },
      {
        test: {
          ...patience,
          name: "fleet",
          include: ["test/fleet/*.test.ts"],
          globalSetup: "test/fleet/install.js",
          // Most polls here start the CLI and wait for seconds, on cores that the workers need.
          expect: { poll: { ...patience.expect.poll, interval: 250 } },
        },
      },
      { test: { ...patience, name: "browser", include: ["test/browser/*.test.ts"] } },
      { test: { ...patience, name: "agents", include: ["test/agents/*.test.ts"] } },
      { test: { ...patience, name: "more-agents", include: ["test/agents/more/*.test.ts"], testTimeout: 240_000 } },
    ],
  },
});
