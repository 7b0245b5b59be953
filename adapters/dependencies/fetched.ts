// Cargo and Go keep dependencies in a cache outside the checkout, so there is nothing to copy.
import type { Ecosystem } from "./ecosystem.ts";
import { kindOf, textIn } from "./project-files.ts";

export const CARGO: Ecosystem = {
  manifests: ["Cargo.toml"],
  lockfiles: ["Cargo.lock"],
  isWorkspace: (folder) => /^\[workspace[\].]/m.test(textIn(folder, "Cargo.toml") ?? ""),
  recipeFor({ folder }) {
    const lock = textIn(folder, "Cargo.lock");
    const fetches =
      lock === undefined
        ? /^\[.*dependencies.*\]\s*^[^[\s]/m.test(textIn(folder, "Cargo.toml") ?? "")
        : /^source = /m.test(lock);
    if (!fetches) return undefined;
    return {
      program: "cargo",
      command: lock === undefined ? "cargo fetch" : "cargo fetch --locked",
      onlyFetches: true,
    };
  },
};

const GO_DOWNLOAD = "go mod download";

export const GO: Ecosystem = {
  manifests: ["go.mod", "go.work"],
  lockfiles: [],
  isWorkspace: (folder) => kindOf(folder, "go.work") !== undefined,
  recipeFor({ folder }) {
    const requires = kindOf(folder, "go.work") ?? /^require\b/m.test(textIn(folder, "go.mod") ?? "");
    if (!requires || kindOf(folder, "vendor/modules.txt")) return undefined;
    return { program: "go", command: GO_DOWNLOAD, withoutScripts: { command: GO_DOWNLOAD }, onlyFetches: true };
  },
};
