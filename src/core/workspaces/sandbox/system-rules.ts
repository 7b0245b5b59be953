// What shows of the machine in any sandbox: the system, the toolchains and the caches, around a private home.
import { dirname, join } from "node:path";
import type { Environment } from "../../../../adapters/process/which.ts";
import { CERTIFICATE_VARIABLES } from "../../../../adapters/registries/certificates.ts";
import {
  covers,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleFor,
} from "../../../../machines/domain/sandbox.ts";
import { installation } from "../../../programs.ts";
import { homeOf } from "./listed-paths.ts";
import { type Bounds, linksTo, rulesAt, showing, toRead } from "./path-rules.ts";
import * as places from "./places.ts";
import { besidePrograms, toolchainsOf } from "./toolchains.ts";

const NOTHING: PathRule = { path: "/", access: "hidden", why: "system" };

/** Empty and writable, and gone with the sandbox. */
export function homeRules(env: Environment): PathRule[] {
  const homes = [homeOf(env), ...places.HOME_VARIABLES.map((name) => env[name])];
  const isOwnFolder = ({ path }: PathRule): boolean => !places.INDISPENSABLE.includes(path);
  return [...linksTo(homes, "home"), ...rulesAt(homes, "private", "home").filter(isOwnFolder)];
}

function cacheRules(caches: readonly string[], { writable, closed }: Bounds): PathRule[] {
  const isApart = ({ path }: PathRule): boolean =>
    !writable.some((folder) => covers(folder, path)) && !closed.some((folder) => covers(path, folder));
  return rulesAt(caches, "private", "cache")
    .filter(isApart)
    .map((rule) => ({ ...rule, cache: true }));
}

function ownPrograms(env: Environment): string[] {
  const node = dirname(process.execPath);
  return [
    ...["bin", "dist", "node_modules", "package.json"].map((name) => join(installation, name)),
    ...[installation, node].flatMap((folder) => besidePrograms(folder, homeOf(env))),
    process.execPath,
  ];
}

/** `projects` are the checkouts that the job has to do with. What lies beside them does not show, wherever that is. */
export function systemRules(
  env: Environment,
  projects: readonly string[],
  caches: readonly string[],
  bounds: Bounds,
): PathRules {
  const system = overlay([NOTHING], toRead(places.SYSTEM_FOLDERS, "system", { writable: [], closed: [] }));
  const around = projects
    .map((project) => dirname(project))
    .filter((folder) => isVisible(ruleFor(system, folder)) && !places.INDISPENSABLE.includes(folder));
  const closed = overlay(system, [
    ...rulesAt([...around, ...places.USERS_FOLDERS], "hidden", "system"),
    ...rulesAt(places.KEYS_OF_SYSTEM, "hidden", "keys"),
    ...rulesAt(places.PRIVATE_FOLDERS, "private", "temporary"),
    ...homeRules(env),
  ]);
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []);
  const shown = showing(closed, [
    ...toRead([...toolchainsOf(env, bounds, projects), ...certificates], "toolchain", bounds),
    ...toRead(ownPrograms(env), "toolchain", { ...bounds, writable: [] }),
    ...linksTo(caches, "cache"),
  ]);
  return overlay(shown, cacheRules(caches, bounds));
}
