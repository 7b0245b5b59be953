import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { configText, listConfig, named } from "./config.ts";
import type { GitCaller } from "./git.ts";

/** Who commits, and what decides the content of a commit. Any other setting may hold a token or name a program of the user's. */
export const IDENTITY =
  /^((user|author|committer)\.(name|email)|init\.defaultbranch|safe\.directory|filter\.lfs\.\w+|core\.(autocrlf|eol|safecrlf|excludesfile|attributesfile)|(pull|rebase)\.\w+|merge\.conflictstyle)$/;

export interface Identity {
  /** As a config of git. */
  readonly text: string;
  /** The lists of ignored files and of attributes that go with it. */
  readonly files: readonly string[];
}

/** From the user's own config, as it is for this directory. */
export async function identityIn(cwd: string, caller: GitCaller): Promise<Identity> {
  const { HOME = homedir(), XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = caller.env;
  const folder = join(XDG_CONFIG_HOME || join(HOME, ".config"), "git");
  const hasConfig = GIT_CONFIG_GLOBAL ?? [join(HOME, ".gitconfig"), join(folder, "config")].find(existsSync);
  const listed = hasConfig ? await listConfig(cwd, caller).catch(() => []) : [];
  const settings = named(
    listed.flatMap(({ scope, setting }) => (scope === "global" ? [setting] : [])),
    IDENTITY,
  );
  const files = named(settings, /file$/).map(([, value]) => value.replace(/^~/, HOME));
  return { text: configText(settings), files: [join(folder, "ignore"), join(folder, "attributes"), ...files] };
}
