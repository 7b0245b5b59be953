import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { git, type GitCaller } from "./git.ts";

/** Who commits, and what decides the content of a commit. Any other setting may hold a token or name a program of the user's. */
const SHOWN =
  /^((user|author|committer)\.(name|email)|init\.defaultbranch|safe\.directory|filter\.lfs\.\w+|core\.(autocrlf|eol|safecrlf|excludesfile|attributesfile)|(pull|rebase)\.\w+|merge\.conflictstyle)$/;

export interface Identity {
  /** As a config of git. */
  readonly text: string;
  /** The lists of ignored files and of attributes that go with it. */
  readonly files: readonly string[];
}

const quoted = (value: string): string => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** From the user's own config, as it is for this directory. */
export async function identityIn(cwd: string, caller: GitCaller): Promise<Identity> {
  const { HOME = homedir(), XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = caller.env;
  const folder = join(XDG_CONFIG_HOME || join(HOME, ".config"), "git");
  const hasConfig = GIT_CONFIG_GLOBAL ?? [join(HOME, ".gitconfig"), join(folder, "config")].find(existsSync);
  const listed = hasConfig && (await git(cwd, caller, ["config", "-z", "--list", "--show-scope"]).catch(() => ""));
  const settings = [...String(listed).matchAll(/(\w+)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].flatMap(
    ([, scope, name, value = "true"]) => (scope === "global" && SHOWN.test(name!) ? { name: name!, value } : []),
  );
  const named = settings.filter(({ name }) => name.endsWith("file")).map(({ value }) => value.replace(/^~/, HOME));
  const entryOf = ({ name, value }: (typeof settings)[number]): string => {
    const [key, section, subsection] = [name.split(".").at(-1), ...name.split(".").slice(0, -1)];
    return `[${section}${subsection ? ` "${subsection}"` : ""}]\n\t${key} = ${quoted(value)}\n`;
  };
  return {
    text: settings.map(entryOf).join(""),
    files: [join(folder, "ignore"), join(folder, "attributes"), ...named],
  };
}
