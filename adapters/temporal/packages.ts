import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import manifest from "../../package.json" with { type: "json" };
import { shellWords } from "../process/shell-words.ts";

interface Packages {
  "@temporalio/client": typeof import("@temporalio/client");
  "@temporalio/worker": typeof import("@temporalio/worker");
}
type Name = keyof Packages;

const ownRequire = (): NodeJS.Require => createRequire(import.meta.url);

/** Not by `require.resolve`, which would remember a miss for as long as the daemon lives. */
export function isInstalled(name: Name): boolean {
  return (ownRequire().resolve.paths(name) ?? []).some((folder) => existsSync(join(folder, name, "package.json")));
}

/** The command that puts packages where this copy of agentctl finds them. */
export function installCommand(...names: readonly Name[]): string {
  const root = dirname(ownRequire().resolve(`${manifest.name}/package.json`));
  const project = dirname(dirname(root));
  const where =
    basename(dirname(root)) !== "node_modules"
      ? // In its own checkout, npm would skip an optional peer.
        ["--prefix", root, "--no-save", "--save-dev"]
      : existsSync(join(project, "package.json"))
        ? ["--prefix", project]
        : ["--global"];
  const versions = names.map((name) => `${name}@${manifest.peerDependencies[name].replace("^", "")}`);
  return shellWords(["npm", "install", ...where, ...versions]);
}

export function requireInstalled(user: string, ...names: readonly Name[]): void {
  const missing = names.filter((name) => !isInstalled(name));
  if (missing.length === 0) return;
  throw new AgentctlError(
    "agent.not_installed",
    `${user} needs ${missing.join(" and ")}, which agentctl does not come with. Run: ${installCommand(...missing)}`,
  );
}

/** Temporal's packages are large, so they are optional peers, and no bundle of ours imports them. */
export function load<Package extends Name>(name: Package): Packages[Package] {
  try {
    return ownRequire()(name) as Packages[Package];
  } catch (error) {
    const cause = messageOf(error).split("\n")[0];
    throw new AgentctlError("agent.not_installed", `${name} did not load (${cause}). Run: ${installCommand(name)}`);
  }
}

/** For the packages that the worker's own depends on, which must be the very copies that it uses. */
export function requireAsWorker(): NodeJS.Require {
  return createRequire(ownRequire().resolve("@temporalio/worker"));
}
