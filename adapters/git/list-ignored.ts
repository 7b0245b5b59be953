import { existsSync } from "node:fs";
import { join } from "node:path";
import { git, type GitCaller } from "./git.ts";
import { type GitPath, shownPath, splitRecords, statsOf } from "./paths.ts";

/** What git ignores in a checkout and its submodules. A folder that is ignored whole ends in a slash. */
export async function listIgnored(top: string, caller: GitCaller): Promise<GitPath[]> {
  const list = async (...args: string[]) => splitRecords(await git(top, caller, ["ls-files", "-z", ...args]));
  const ignored = await list("--others", "--ignored", "--exclude-standard", "--directory");
  const staged = existsSync(join(top, ".gitmodules")) ? await list("--stage") : [];
  for (const path of staged.flatMap((entry) => /^160000 .*?\t(.*)/s.exec(entry)?.[1] ?? [])) {
    const inner = join(top, shownPath(path));
    if (!(await statsOf(top, path))?.isDirectory() || !existsSync(join(inner, ".git"))) continue;
    for (const entry of await listIgnored(inner, caller).catch(() => [])) ignored.push(`${path}/${entry}`);
  }
  return ignored;
}
