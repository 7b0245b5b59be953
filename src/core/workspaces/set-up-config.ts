import { lstatSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../../adapters/files/jsonc.ts";
import type { SetUp } from "../../../machines/domain/work.ts";
import { type Config, type ConfigSource, loadConfig } from "../config/load.ts";

function patternsIn(file: string): string[] {
  // An agent can write this file, and could make it a link to one that it may not read.
  const lines = lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readText(file).split(/[\r\n]+/) : [];
  return lines.map((line) => line.replace(/^\s+|(?<!\\)\s+$/g, "")).filter((line) => /^[^#]/.test(line));
}

/** What the user has asked for a checkout that is made of `from`. */
export function configuredSetUp(
  source: ConfigSource,
  config: Config,
  configFile: string | null,
  from: string | undefined,
  isClone: boolean,
): Pick<SetUp, "from" | "copy" | "command"> {
  // The user can have trusted the project's file where it came from, but never in a new clone.
  const { worktree } = isClone ? loadConfig(source, configFile, from ?? "/") : config;
  const copy = from === undefined ? [] : [...patternsIn(join(from, ".worktreeinclude")), ...worktree.copy];
  return { from, copy, command: worktree.setup };
}
