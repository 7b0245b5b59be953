import { defineConfig } from "tsdown";

const shared = { platform: "node", target: "node24", fixedExtension: false, logLevel: "warn" };

export default defineConfig([
  {
    ...shared,
    entry: { index: "src/index.ts", effect: "src/effect.ts", testing: "src/testing/index.ts" },
    outDir: "dist/library",
    dts: true,
  },
  {
    // Programs carry their dependencies, since loading those file by file takes several times as long.
    ...shared,
    entry: {
      cli: "src/cli/main.ts",
      daemon: "src/daemon/main.ts",
      "demo-agent": "src/demo/main.ts",
      watchdog: "adapters/process/watchdog-main.ts",
    },
    outDir: "dist/programs",
    dts: false,
    deps: { alwaysBundle: [/./], onlyBundle: false },
    inputOptions: { resolve: { mainFields: ["module", "main"] } },
  },
]);
