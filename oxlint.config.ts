import { defineConfig } from "oxlint";

/** From the bottom up. A folder imports only from those before it, so no circle between folders can exist. */
const LAYERS = [
  "adapters/wire",
  "adapters/files",
  "adapters/process",
  "adapters/registries",
  "adapters/sandbox",
  "adapters/git",
  "adapters/forges",
  "adapters/relocation",
  "adapters/dependencies",
  "adapters/checks",
  "adapters/plan-file",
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
  "src/diagnosis",
  "src/daemon",
  "src/worker",
  "src/testing",
  "src/cli",
];

/** The same within src/core. Those in one row may import one another. */
const CORE_LAYERS = [
  ["runtime/**"],
  ["policy/**", "config/**", "secrets/**", "schema/**", "learning/**", "mcp-servers/**", "archive/**", "threads/**"],
  ["services.ts"],
  ["workspaces/**"],
  ["jobs/**"],
  ["tasks/**"],
  ["requests/**"],
  ["supervisor.ts"],
];

/** Folders that are lower, and still none of a folder's business. */
const HIDDEN = { "src/core": ["src/socket", "src/fronts"] };

const forbid = (group, message) => ({ "no-restricted-imports": ["error", { patterns: [{ group, message }] }] });

/** How an import from inside `folder` spells `other`. */
function spellings(folder, other) {
  const [top, name] = other.split("/");
  return folder.startsWith(top)
    ? ["..", "../..", "../../..", "../../../.."].map((up) => `${up}/${name}/**`)
    : [`**/${top}/**`];
}

function forbiddenIn(folder) {
  const others = [...LAYERS.slice(LAYERS.indexOf(folder) + 1), ...(HIDDEN[folder] ?? [])];
  return [...new Set(others.flatMap((other) => spellings(folder, other)))];
}

const DOWNWARD = "Imports run downward. See LAYERS and CORE_LAYERS in oxlint.config.ts.";

const layer = (folder) => ({ files: [`${folder}/**`], rules: forbid(forbiddenIn(folder), DOWNWARD) });

/** An override replaces the rule of an earlier one, so this repeats what all of the core may not import. */
function coreLayer(members, index) {
  const higher = CORE_LAYERS.slice(index + 1).flat();
  const ups = members[0].endsWith(".ts") ? ["."] : ["..", "../.."];
  const group = [...forbiddenIn("src/core"), ...higher.flatMap((other) => ups.map((up) => `${up}/${other}`))];
  return { files: members.map((member) => `src/core/${member}`), rules: forbid(group, DOWNWARD) };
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
    ...CORE_LAYERS.map(coreLayer),
  ],
});
