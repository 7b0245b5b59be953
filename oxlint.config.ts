import { defineConfig } from "oxlint";

/** From the bottom up. A folder imports only from those before it, so no circle between folders can exist. */
const LAYERS = [
  "adapters/wire",
  "adapters/files",
  "adapters/process",
  "adapters/registries",
  "adapters/sandbox",
  "adapters/git",
  "adapters/relocation",
  "adapters/dependencies",
  "adapters/receipts",
  "adapters/temporal",
  "adapters/journal",
  "adapters/agents",
  "src/text",
  "src/api",
  "src/demo",
  "src/page",
  "src/socket",
  "src/fronts",
  "src/core",
  "src/host",
  "src/checks",
  "src/daemon",
  "src/worker",
  "src/testing",
  "src/cli",
];

/** Folders that are lower, and still none of a folder's business. */
const HIDDEN = { "src/core": ["src/socket", "src/fronts"] };

const forbid = (group, message) => ({ "no-restricted-imports": ["error", { patterns: [{ group, message }] }] });

/** How an import from inside `folder` spells `other`. */
function spellings(folder, other) {
  const [top, name] = other.split("/");
  return folder.startsWith(top) ? ["..", "../..", "../../.."].map((up) => `${up}/${name}/**`) : [`**/${top}/**`];
}

function layer(folder, index) {
  const others = [...LAYERS.slice(index + 1), ...(HIDDEN[folder] ?? [])];
  const group = [...new Set(others.flatMap((other) => spellings(folder, other)))];
  return { files: [`${folder}/**`], rules: forbid(group, "Imports run downward. See LAYERS in oxlint.config.ts.") };
}

export default defineConfig({
  plugins: ["typescript", "unicorn", "oxc", "import"],
  categories: { correctness: "error" },
  rules: {
    eqeqeq: ["error", "smart"],
    "import/no-cycle": "error",
    "typescript/no-explicit-any": "error",
    "typescript/no-floating-promises": "error",
    "typescript/no-misused-promises": "error",
    "typescript/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
  },
  overrides: [
    // Tables of cases have no annotations, so each column is inferred as a union of them all.
    { files: ["test/**"], rules: { "typescript/no-misused-spread": "off" } },
    {
      files: ["machines/**"],
      rules: {
        ...forbid(["**", "!./**", "!../domain/*", "!xstate"], "Charts are pure: they know XState alone."),
        "no-restricted-globals": ["error", "process", "Date", "performance", "setTimeout", "setInterval"],
      },
    },
    ...LAYERS.slice(0, -1).map(layer),
  ],
});
