import { execFileSync } from "node:child_process";
import { defineConfig } from "tsdown";

const shared = { platform: "node", target: "node24", fixedExtension: false, logLevel: "warn" };

/** Programs start often. So each carries its dependencies, in CommonJS, which Node loads without its ESM loader. */
const program = (name, source) => ({
  ...shared,
  entry: { main: source },
  outDir: `dist/programs/${name}`,
  format: "cjs",
  dts: false,
  deps: { alwaysBundle: [/./], onlyBundle: false },
  checks: { legacyCjs: false },
  inputOptions: { resolve: { mainFields: ["module", "main"] }, preserveEntrySignatures: false },
});

const precompiled = (config) => ({
  ...config,
  onSuccess: () => void execFileSync(process.execPath, ["scripts/bytecode.cjs", `${config.outDir}/main.cjs`]),
});

export default defineConfig([
  {
    ...shared,
    entry: { index: "src/index.ts", effect: "src/effect.ts", testing: "src/testing/index.ts" },
    outDir: "dist/library",
    dts: true,
  },
  precompiled(program("cli", "src/cli/main.ts")),
  precompiled(program("daemon", "src/daemon/main.ts")),
  program("demo-agent", "src/demo/main.ts"),
  program("watchdog", "adapters/process/watchdog-main.ts"),
]);
