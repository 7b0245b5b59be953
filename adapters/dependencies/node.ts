import { join } from "node:path";
import { type Ecosystem, needsInstall, type Project, type Recipe } from "./ecosystem.ts";
import { isAsBerryLocked, isAsNpmLocked, isAsPnpmLocked, isAsYarnLocked, type Judge } from "./node-lockfiles.ts";
import { jsonIn, kindOf, textIn } from "./project-files.ts";

interface Manifest {
  readonly packageManager: unknown;
  readonly workspaces: unknown;
  readonly dependencies: object;
  readonly devDependencies: object;
  readonly optionalDependencies: object;
}

interface Manager {
  readonly program: string;
  readonly lockfiles: readonly string[];
  readonly isAsLocked: Judge;
  readonly locked: string;
  readonly unlocked: string;
  readonly withoutScripts?: { readonly flags: string; readonly variables?: Readonly<Record<string, string>> };
}

const NPM: Manager = {
  program: "npm",
  lockfiles: ["package-lock.json", "npm-shrinkwrap.json"],
  isAsLocked: isAsNpmLocked,
  locked: "npm ci --include=dev --no-audit --no-fund",
  unlocked: "npm install --no-package-lock --include=dev --no-audit --no-fund",
  withoutScripts: { flags: "--ignore-scripts" },
};
const PNPM: Manager = {
  program: "pnpm",
  lockfiles: ["pnpm-lock.yaml"],
  isAsLocked: isAsPnpmLocked,
  // With no terminal, pnpm would refuse to replace a copy that another store or version has made.
  locked: "pnpm install --frozen-lockfile --config.confirm-modules-purge=false",
  unlocked: "pnpm install --config.lockfile=false --no-frozen-lockfile --config.confirm-modules-purge=false",
  withoutScripts: { flags: "--ignore-scripts --ignore-pnpmfile" },
};
const YARN: Manager = {
  program: "yarn",
  lockfiles: ["yarn.lock"],
  isAsLocked: isAsYarnLocked,
  locked: "yarn install --frozen-lockfile --non-interactive --production=false",
  unlocked: "yarn install --no-lockfile --non-interactive --production=false",
  withoutScripts: { flags: "--ignore-scripts", variables: { YARN_IGNORE_PATH: "1" } },
};
/** It loads the repository's plugins whatever it is told, and cannot work without writing a lockfile. */
const BERRY: Manager = {
  program: "yarn",
  lockfiles: ["yarn.lock"],
  isAsLocked: isAsBerryLocked,
  locked: "yarn install --immutable",
  unlocked: "yarn install --no-immutable",
};
const OTHER_LOCKFILES = ["bun.lock", "bun.lockb", "deno.lock"];

/** Even with no scripts, these can name a program to run, or send a variable to a registry of the repository's choice. */
const SETTINGS = [".npmrc", ".yarnrc", "pnpm-workspace.yaml"];
const UNSAFE_SETTING = /\$\{|\bgit\b|registry|proxy|helper|node-?options|onload|config-?dependencies/i;
/** A manager prepares a package from git by running its scripts. */
const FROM_GIT = /\bgit(\+\w+)?:\/\/|\bgit@|\bgithub:|codeload\.github\.com/;

const manifestIn = (folder: string) => jsonIn<Manifest>(folder, "package.json") ?? {};
const isWorkspace = (folder: string): boolean =>
  Boolean(manifestIn(folder).workspaces) || kindOf(folder, "pnpm-workspace.yaml") !== undefined;

/** The one that the manifest names, or else each that has a lockfile there. */
function managersOf(folder: string): Manager[] {
  const { packageManager } = manifestIn(folder);
  const named = typeof packageManager === "string" ? packageManager : "";
  const lock = textIn(folder, "yarn.lock") ?? "";
  const isBerry = /^yarn@(?!1\.)/.test(named) || /^__metadata:/m.test(lock) || (!lock && kindOf(folder, ".yarnrc.yml"));
  const all = [PNPM, isBerry ? BERRY : YARN, NPM];
  if (named !== "") return all.filter(({ program }) => named.startsWith(`${program}@`));
  const locking = all.filter(({ lockfiles }) => lockfiles.some((name) => kindOf(folder, name)));
  if (locking.length > 0 || OTHER_LOCKFILES.some((name) => kindOf(folder, name))) return locking;
  return [kindOf(folder, "pnpm-workspace.yaml") ? PNPM : isBerry ? BERRY : NPM];
}

function recipeFor(project: Project): Recipe | undefined {
  const { folder } = project;
  const { dependencies, devDependencies, optionalDependencies } = manifestIn(folder);
  const needed = Object.keys({ ...dependencies, ...devDependencies });
  if (Object.keys({ ...optionalDependencies }).length + needed.length === 0 && !isWorkspace(folder)) return undefined;
  const managers = managersOf(folder);
  function judge(installedIn: string): boolean | undefined {
    const hasModules = project.isUsable(join(installedIn, "node_modules"));
    if (!hasModules && !kindOf(installedIn, ".pnp.cjs") && !kindOf(installedIn, ".pnp.js")) return undefined;
    const verdicts = managers.flatMap(({ isAsLocked }) => isAsLocked(folder, installedIn) ?? []);
    if (verdicts.length > 0) return verdicts.includes(true);
    return hasModules && needed.every((name) => kindOf(installedIn, "node_modules", name));
  }
  if (!managers[0] || !needsInstall(project, judge)) return undefined;
  const { program, lockfiles, locked, unlocked, withoutScripts } = managers[0];
  const lockfile = lockfiles.find((name) => kindOf(folder, name));
  const command = lockfile ? locked : unlocked;
  const isSafe =
    !SETTINGS.some((name) => kindOf(folder, name) === "link" || UNSAFE_SETTING.test(textIn(folder, name) ?? "")) &&
    !FROM_GIT.test(lockfile ? (textIn(folder, lockfile) ?? "") : JSON.stringify([dependencies, devDependencies]));
  if (!withoutScripts || !isSafe) return { program, command };
  const { flags, variables } = withoutScripts;
  return { program, command, withoutScripts: { command: `${command} ${flags}`, variables } };
}

export const NODE: Ecosystem = {
  manifests: ["package.json", "pnpm-workspace.yaml"],
  lockfiles: [...[NPM, PNPM, YARN].flatMap(({ lockfiles }) => lockfiles), ...OTHER_LOCKFILES],
  isWorkspace,
  recipeFor,
};
