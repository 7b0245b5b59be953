import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isLinkOutOf, isRealFolder } from "../../../adapters/dependencies/linked-folders.ts";
import { kindOf } from "../../../adapters/dependencies/project-files.ts";
import { gitPathOf, onDisk } from "../../../adapters/git/paths.ts";
import { type Environment, which } from "../../../adapters/process/which.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { entriesUnder, planRelocation, relocate } from "../../../adapters/relocation/relocate.ts";
import type { Install } from "../../../machines/domain/work.ts";

/** Cargo and Go write these when they fetch, and a project that has none is to get none. */
const UNASKED_LOCKFILES: Readonly<Record<string, string>> = { cargo: "Cargo.lock", go: "go.work.sum" };
const WRITTEN_INTO = ["node_modules", ".venv"];

export interface InstallSite {
  readonly top: string;
  readonly move: Move | undefined;
  readonly env: Environment;
  /** Throws if the line fails. */
  readonly run: (line: string, cwd: string, variables?: Environment) => Promise<void>;
}

/** A dependency such as `file:../sibling` is linked as if the sibling lay beside the new checkout. */
async function mendDanglingLinks(move: Move, folder: string): Promise<void> {
  const { to } = move;
  if (!isRealFolder(to, folder)) return;
  const { links } = await entriesUnder(join(to, folder), gitPathOf(folder));
  const dangling = { files: [], links: links.filter((path) => !existsSync(onDisk(to, path))) };
  await relocate(to, await planRelocation(move, dangling, (path) => onDisk(to, path)));
}

export async function install({ folder, program, command, variables }: Install, site: InstallSite): Promise<void> {
  const { top, move, env, run } = site;
  const cwd = join(top, folder);
  if (!isRealFolder(top, folder)) throw new Error(`${cwd} is no folder any more.`);
  if (!which(program, env, cwd)) throw new Error(`${program} is not on the PATH, so \`${command}\` cannot run.`);
  // An install through such a link would change the user's own dependencies.
  for (const name of WRITTEN_INTO) if (isLinkOutOf(top, join(folder, name))) await rm(join(cwd, name));
  const unasked = [UNASKED_LOCKFILES[program] ?? []].flat().filter((name) => !kindOf(cwd, name));
  try {
    await run(command, cwd, variables);
  } finally {
    if (isRealFolder(top, folder)) for (const name of unasked) await rm(join(cwd, name), { force: true });
  }
  if (move) await mendDanglingLinks(move, join(folder, "node_modules"));
}
