import { lstatSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../../adapters/files/jsonc.ts";
import { isUrl, type Source } from "../../../adapters/git/clone.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { SetUp } from "../../../machines/domain/work.ts";
import { loadConfig } from "../config/load.ts";
import type { Caller } from "../requests/caller.ts";
import type { Resolved } from "./resolve.ts";

function patternsIn(file: string): string[] {
  // An agent can write this file, and could make it a link to one that it may not read.
  const lines = lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readText(file).split(/[\r\n]+/) : [];
  return lines.map((line) => line.replace(/^\s+|(?<!\\)\s+$/g, "")).filter((line) => /^[^#]/.test(line));
}

/** For a worktree of `origin`, or a clone. It is read anew for each job until one has done it, so a mistake can be mended. */
export function setUpFor({ supervisor }: Caller, resolved: Resolved, origin: string | Source): SetUp | undefined {
  const local = typeof origin === "string" ? origin : isUrl(origin.repo) ? undefined : origin.repo;
  const from = local === undefined ? undefined : findCheckout(local);
  // The user can have trusted the project's file where it came from, but never in a new clone.
  const { worktree } =
    typeof origin === "string"
      ? resolved.config
      : loadConfig(supervisor.options.config, resolved.configFile, from ?? "/");
  const copy = from === undefined ? [] : [...patternsIn(join(from, ".worktreeinclude")), ...worktree.copy];
  return copy.length > 0 || worktree.setup !== undefined ? { from, copy, command: worktree.setup } : undefined;
}
