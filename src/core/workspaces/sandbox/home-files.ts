// What a sandbox has in place of the user's own settings: the same, without their tokens.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readBoundedFile } from "../../../../adapters/files/read-file.ts";
import { identityIn } from "../../../../adapters/git/identity.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { findSettings, type Found } from "../../../../adapters/registries/find-settings.ts";
import { certificatesIn, settingsInside } from "../../../../adapters/registries/settings-inside.ts";
import type { PathRules } from "../../../../machines/domain/sandbox.ts";
import { realPath } from "../../policy/paths.ts";
import { pnpmStoreOf } from "./caches.ts";
import { homeOf, projectAt } from "./listed-paths.ts";
import { linksTo } from "./path-rules.ts";

export interface HomeFiles {
  readonly found: readonly Found[];
  /** Their text, by their real paths. */
  readonly files: Readonly<Record<string, string>>;
  /** The links that lead to their folders. */
  readonly links: PathRules;
}

/** `env` is the user's, and safe for running git outside. `root` is the directory of the tree's root. */
export async function homeFilesFor(
  env: Environment,
  root: string,
  copies: Readonly<Record<string, string>> = {},
): Promise<HomeFiles> {
  const [found, identity] = await Promise.all([findSettings(env, projectAt(root)), identityIn(root, { env })]);
  const copied = [...identity.files, ...certificatesIn(found)].filter(existsSync);
  const texts = Object.entries({
    ...Object.fromEntries(copied.map((path) => [path, readBoundedFile(path).toString()])),
    ...(await settingsInside(found, env, pnpmStoreOf(env, found))),
    [join(homeOf(env), ".gitconfig")]: identity.text,
    ...copies,
  });
  const placed = texts.map(([path, text]) => [join(realPath(dirname(path), "/"), basename(path)), text] as const);
  return {
    found,
    files: Object.fromEntries(placed),
    links: linksTo(
      texts.map(([path]) => dirname(path)),
      "home",
    ),
  };
}
