import { git, type GitCaller } from "./git.ts";

/** Runs a command that reads the checkout's files. A filter is a program, and may be one that an agent has written. */
export async function gitWithoutFilters(top: string, caller: GitCaller, args: readonly string[]): Promise<Buffer> {
  const keys = await git(top, caller, ["config", "-z", "--name-only", "--get-regexp", "^filter\\."], { tolerates: 1 });
  const settings = keys
    .toString()
    .split("\0")
    .slice(0, -1)
    .flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, ""],
    ]);
  const env = {
    ...(Object.fromEntries(settings) as Record<string, string>),
    GIT_CONFIG_COUNT: `${settings.length / 2}`,
  };
  return git(top, caller, args, { env });
}
