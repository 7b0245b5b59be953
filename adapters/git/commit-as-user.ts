import type { Environment } from "../process/which.ts";
import { named, type Setting, valueOf } from "./config.ts";
import type { Execute, GitCaller } from "./git.ts";
import { OwnConfig } from "./own-config.ts";
import type { DescribedRepository, Repository } from "./repository.ts";
import type { Store } from "./store.ts";

const WHO = /^(user|author|committer)\.(name|email)$/;
const SIGNING = /^(user\.signingkey|gpg\..*)$/;
const WHO_IN_VARIABLES = /^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/;

/** Who commits in a checkout, and how they sign. */
export interface Committer {
  readonly top: string;
  readonly settings: readonly Setting[];
  readonly env: Environment;
  readonly signs: boolean;
}

/** Signing runs a program that the config names, so it is left out unless the config `isUsers`. */
export function committerIn({ top, config }: DescribedRepository, { env }: GitCaller, isUsers: boolean): Committer {
  const all = config.map(({ setting }) => setting);
  const signs = isUsers && /^(true|yes|on|1)$/i.test(valueOf(all, "commit.gpgsign") ?? "");
  return {
    top,
    settings: [...named(all, WHO), ...(signs ? named(all, SIGNING) : [])],
    env: Object.fromEntries(Object.entries(env).filter(([name]) => WHO_IN_VARIABLES.test(name))),
    signs,
  };
}

export interface Draft {
  readonly tree: string;
  readonly parent: string;
  readonly message: string;
}

/** `execute` is given if the commit is to be signed as the user's own are. */
export async function commitAs(
  store: Store,
  repository: Repository,
  { top, settings, env, signs }: Committer,
  { tree, parent, message }: Draft,
  execute?: Execute,
): Promise<string> {
  using git = new OwnConfig(store, repository, { settings });
  const [args, input] = [["commit-tree", tree, "-p", parent], Buffer.from(message)];
  if (!signs || !execute) return await git.text(args, { input, env });
  // A relative path to a key or a program must not lead to a file of the agent's.
  const program = { ...git.program([...args, "-S"], { env, workTree: top }), cwd: top };
  return (await execute(program, input)).trim();
}
