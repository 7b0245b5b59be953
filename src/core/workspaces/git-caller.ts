import type { GitCaller } from "../../../adapters/git/git.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { environmentOutside } from "../../../adapters/sandbox/environment.ts";

/** Our git runs outside any sandbox, so it is not looked for where the conversation's agent could have put one. */
export function gitFor(
  { settings: { writable } }: { readonly settings: { readonly writable?: readonly string[] } },
  env: Environment,
  signal?: AbortSignal,
): GitCaller {
  return { env: writable ? environmentOutside(env, writable) : env, signal };
}
