import { git, type GitCaller } from "./git.ts";

/** The section and the key of a name are in lower case. */
export type Setting = readonly [name: string, value: string];

export interface ScopedSetting {
  readonly scope: string;
  readonly setting: Setting;
}

/** All that holds in this directory, with what is included. Of two settings with one name, the later counts. */
export async function listConfig(cwd: string, caller: GitCaller): Promise<ScopedSetting[]> {
  const listed = await git(cwd, caller, ["config", "-z", "--list", "--show-scope"]);
  return [...listed.toString().matchAll(/(\w+)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope, name, value = "true"]) => ({ scope: scope!, setting: [name!, value] }),
  );
}

export const valueOf = (settings: readonly Setting[], name: string): string | undefined =>
  settings.findLast(([one]) => one === name)?.[1];

export const named = (settings: readonly Setting[], pattern: RegExp): Setting[] =>
  settings.filter(([name]) => pattern.test(name));

const quoted = (value: string): string => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export function configText(settings: readonly Setting[]): string {
  let heading = "";
  const lines = settings.map(([name, value]) => {
    const [, section, subsection, key] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(name)!;
    const [before, line] = [heading, `\t${key} = ${quoted(value)}\n`];
    heading = `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n`;
    return heading === before ? line : heading + line;
  });
  return lines.join("");
}

/** Without the password in a URL, and without a header such as a CI's checkout leaves. */
export const withoutKeys = (text: string): string =>
  text.replace(/(?<=https?:\/\/)[^\s/]*@|^\s*extraheader\s*=.*$/gim, "");
