// What makes git behave in a worktree as it does in the user's checkout: their settings, hooks, and the data of their tools.
import { existsSync } from "node:fs";
import { mkdir, readdir, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import { type Setting, valueOf } from "./config.ts";
import { copyFiles } from "./copy-files.ts";
import type { GitCaller } from "./git.ts";
import { IDENTITY } from "./identity.ts";
import { gitPathOf } from "./paths.ts";
import { smallFilesAt } from "./present-files.ts";
import type { DescribedRepository } from "./repository.ts";

/** These say where a repository is and how it is stored, or have been read already. */
const OF_THE_PLACE =
  /^(core\.(repositoryformatversion|bare|worktree|fsmonitor|splitindex|hookspath)|extensions\.(?!partialclone)\w+|index\.\w+|include(if)?\..*|maintenance\..*|lfs\.storage)$/;
/** A worktree lies where an `includeIf` may not hold, and a sandbox hides the user's own config. */
const isTakenFromHome = (name: string): boolean =>
  (IDENTITY.test(name) && name !== "safe.directory") || /^(filter\.|hook\.|merge\..*\.driver$)/.test(name);

/** What git keeps in its folder by itself, and large stores. The rest belongs to tools, such as the keys of git-crypt. */
const GITS_OWN =
  /^([A-Z_]+|(shared)?index.*|config.*|.*\.(lock|pid|log)|objects|refs|reftable|packed-refs|logs|hooks|info|branches|remotes|description|shallow|worktrees|modules|commondir|gitdir|locked|rr-cache|rebase-.*|sequencer|fsmonitor.*|lfs|annex|\.agentctl-sandbox)$/;
const SMALL = { files: 500, bytesEach: 64 * 1024 * 1024 };

const isInside = (way: string): boolean => !way.startsWith("..") && !isAbsolute(way);

/** Where the user's hooks are, and from the top where they are in a worktree. */
export function hooksOf({ top, common, config }: DescribedRepository, { env }: GitCaller) {
  const all = config.filter(({ scope }) => scope !== "command").map(({ setting }) => setting);
  const configured = valueOf(all, "core.hookspath")?.replace(/^~(?=\/)/, env.HOME ?? homedir());
  const from = configured === undefined ? join(common, "hooks") : resolve(top, configured);
  const way = relative(top, from);
  const isInCheckout = configured !== undefined && isInside(way) && !/^\.git([\\/]|$)/.test(way);
  return { from, to: isInCheckout ? way || "." : ".git/hooks", isInCheckout, configured };
}

export function settingsLike(repository: DescribedRepository, to: string, caller: GitCaller): Setting[] {
  const taken = repository.config.flatMap(({ scope, setting }) =>
    (["local", "worktree"].includes(scope) ? !OF_THE_PLACE.test(setting[0]) : isTakenFromHome(setting[0]))
      ? [setting]
      : [],
  );
  const hooks = hooksOf(repository, caller);
  const hooksPath = hooks.isInCheckout ? hooks.to : join(to, hooks.to);
  return [
    ...taken,
    ...(hooks.configured === undefined ? [] : [["core.hookspath", hooksPath] as const]),
    // A sandbox has no key, and nobody is there to give a passphrase.
    ["commit.gpgsign", "false"],
    ["tag.gpgsign", "false"],
  ];
}

async function copySmall(from: string, to: string, names: readonly string[], caller: GitCaller): Promise<void> {
  for (const name of names)
    await copyFiles(from, to, (await smallFilesAt(from, gitPathOf(name), SMALL)) ?? [], caller.signal);
}

export async function copyToolData({ common }: DescribedRepository, gitDir: string, caller: GitCaller): Promise<void> {
  const names = (await readdir(common)).filter((name) => !GITS_OWN.test(name));
  await copySmall(common, gitDir, names, caller);
}

export const hasHooksInCheckout = (repository: DescribedRepository, caller: GitCaller): boolean =>
  hooksOf(repository, caller).isInCheckout;

/** Also those that git ignores, as husky's. If an agent may have written the config, it gets no file from elsewhere by naming it there. */
export async function copyHooks(repository: DescribedRepository, to: string, isUsers: boolean, caller: GitCaller) {
  const { top, common } = repository;
  const hooks = hooksOf(repository, caller);
  if (hooks.isInCheckout) return copySmall(top, to, hooks.to === "." ? [] : [hooks.to.replaceAll("\\", "/")], caller);
  if (!isUsers) return copySmall(common, join(to, ".git"), ["hooks"], caller);
  const from = existsSync(hooks.from) ? await realpath(hooks.from) : undefined;
  const names = from === undefined ? [] : await readdir(from).catch(() => []);
  await mkdir(join(to, hooks.to), { recursive: true });
  const wanted = names.filter((name) => !name.endsWith(".sample") && name !== ".git");
  if (from !== undefined) await copySmall(from, join(to, hooks.to), wanted, caller);
}
