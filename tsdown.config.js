import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { defineConfig } from "tsdown";
import { notices } from "./scripts/notices.js";
import { versionOfSources } from "./scripts/source-version.js";

// The bundles hold this version, and code that runs from the source reads it, so the two agree.
mkdirSync("dist", { recursive: true });
writeFileSync("dist/build.json", JSON.stringify({ version: versionOfSources(".") }));

const { configJsonSchema } = await import("./src/core/config/json-schema.ts");
writeFileSync("dist/config.schema.json", JSON.stringify(configJsonSchema(), null, 2));

const shared = { platform: "node", target: "node24", fixedExtension: false, logLevel: "warn" };

/** Programs start often. So each carries its dependencies, in CommonJS, which Node loads without its ESM loader. */
const program = (name, source) => ({
  ...shared,
  entry: { main: source },
  outDir: `dist/programs/${name}`,
  format: "cjs",
  dts: false,
  // tinypool finds its worker beside its own file.
  deps: { alwaysBundle: [/^(?!tinypool$)/], onlyBundle: false },
  plugins: [notices],
  checks: { legacyCjs: false },
  outputOptions: {
    // Code that runs from bytecode has no `import()`.
    dynamicImportInCjs: false,
    // V8 keeps the source in memory, and at two bytes a character unless all of them fit in one.
    charset: "ascii",
    comments: { legal: true, annotation: false, jsdoc: false },
  },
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
  {
    entry: { main: "src/page/main.tsx" },
    outDir: "dist/page",
    platform: "browser",
    target: "es2024",
    tsconfig: "src/page/tsconfig.json",
    logLevel: "error",
    dts: false,
    minify: true,
    deps: { alwaysBundle: [/./], onlyBundle: false },
    plugins: [notices],
    define: { "process.env.NODE_ENV": '"production"' },
    copy: [
      "src/page/static/*",
      "node_modules/@mantine/core/styles.css",
      "node_modules/react-diff-view/style/index.css",
    ],
  },
  // A worker bundles it anew, with the very version of Temporal's packages that it has.
  {
    ...shared,
    entry: { main: "adapters/temporal/workflows.ts" },
    outDir: "dist/workflows",
    dts: false,
    deps: { neverBundle: [/^@temporalio\//] },
  },
  precompiled(program("cli", "src/cli/main.ts")),
  precompiled(program("daemon", "src/daemon/main.ts")),
  { ...program("thread", "src/core/threads/worker.ts"), inputOptions: {} },
  program("demo-agent", "src/demo/main.ts"),
  program("runner", "adapters/agents/acp/client-tools/runner-main.ts"),
  program("watchdog", "adapters/process/watchdog-main.ts"),
]);
