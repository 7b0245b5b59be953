import { type GitCaller, runGit } from "./git.ts";

/** The oldest that the tests are run on. */
export const OLDEST_GIT = "2.34";

/** Rejects if there is no git. */
export async function gitVersion(caller: GitCaller): Promise<{ readonly version: string; readonly isTooOld: boolean }> {
  const version = /\d+(\.\d+)+/.exec((await runGit("/", caller, ["--version"])).toString())?.[0] ?? "0";
  return { version, isTooOld: version.localeCompare(OLDEST_GIT, "en", { numeric: true }) < 0 };
}
