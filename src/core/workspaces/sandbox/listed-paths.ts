// The paths that the config lists for a sandbox.
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { covers } from "../../../../machines/domain/sandbox.ts";
import type { SandboxConfig } from "../../config/sandbox.ts";
import { realPathIfUsable } from "../../policy/paths.ts";

export const homeOf = (env: Environment): string => env.HOME || homedir();

export const projectAt = (cwd: string) => ({ top: findCheckout(cwd) ?? cwd, cwd });

const isUnderHome = (path: string): boolean => /^~(\/|$)/.test(path);

/** A path of the config is absolute, under `~`, or from the top of the project. */
export const fromConfig = (path: string, env: Environment, root: string): string =>
  isUnderHome(path)
    ? join(homeOf(env), path.slice(1))
    : isAbsolute(path)
      ? path
      : join(findCheckout(root) ?? root, path);

const real = (path: string): string => realPathIfUsable(path, "/") ?? path;

/** An agent can make a link wherever it can write, and would so choose what its next turn is given. */
function passesLinkIn(places: readonly string[], path: string): boolean {
  if (path === dirname(path)) return false;
  const isLink = existsSync(path) && lstatSync(path).isSymbolicLink();
  return (isLink && places.some((place) => covers(place, real(dirname(path))))) || passesLinkIn(places, dirname(path));
}

export interface ListedPaths extends Pick<SandboxConfig, "write" | "read" | "hide"> {
  /** About the entries that do not do what their author would expect. */
  readonly notices: readonly string[];
}

export function listedPaths(config: SandboxConfig, env: Environment, root: string): ListedPaths {
  const notices: string[] = [];
  const [project, home] = [findCheckout(root) ?? root, real(homeOf(env))];
  const at = (entry: string): string => fromConfig(entry, env, root);
  const writable = [project, ...config.write.map((entry) => real(at(entry)))].filter((path) => !covers(path, home));
  const tell = (key: string, entry: string, text: string): void =>
    void notices.push(`${entry} in "sandbox.${key}" ${text}`);

  function granted(key: "write" | "read"): string[] {
    return config[key].flatMap((entry) => {
      if (passesLinkIn(writable, at(entry)))
        tell(key, entry, "is ignored, since it passes through a link that an agent can change. List where it leads.");
      else if (covers(real(at(entry)), home))
        tell(
          key,
          entry,
          "is ignored, since it opens all of your home, with your keys. List the folders that are needed.",
        );
      else return at(entry);
      return [];
    });
  }

  for (const entry of config.write)
    if (!existsSync(at(entry))) tell("write", entry, "does not exist, so it cannot be written. Create it first.");
  // A relative entry is meant for whichever projects have such a file.
  for (const entry of config.hide)
    if ((isAbsolute(entry) || isUnderHome(entry)) && !existsSync(at(entry)))
      tell("hide", entry, "does not exist. Is it spelt right?");
  // To hide the user's own settings from an agent would loosen them.
  const { inside = [], outside = [] } = Object.groupBy(config.hideInProject, (entry) =>
    covers(project, real(at(entry))) ? "inside" : "outside",
  );
  for (const entry of outside)
    tell("hide", entry, "is not hidden, since the project is not trusted. Run: agentctl trust");
  return { write: granted("write"), read: granted("read"), hide: [...config.hide, ...inside].map(at), notices };
}
