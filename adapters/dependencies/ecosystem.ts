import type { Environment } from "../process/which.ts";

/** One folder of a project, in the new checkout and in the origin, if that is on this machine. */
export interface Project {
  readonly folder: string;
  readonly origin: string | undefined;
  /** False for a link that leaves its checkout and that is not followed. */
  readonly isUsable: (path: string) => boolean;
  /** The user's own. */
  readonly env: Environment;
  /** Whether the user's Python lies outside the checkout, and has the project's dependencies. */
  readonly hasOutsidePython: () => boolean;
}

/** How a project gets its dependencies. */
export interface Recipe {
  readonly program: string;
  readonly command: string;
  /** The same without running any of the repository's code, where the manager can do that. */
  readonly withoutScripts?: { readonly command: string; readonly variables?: Readonly<Record<string, string>> };
  /** It only fills a cache, as the build would by itself. */
  readonly onlyFetches?: boolean;
}

export interface Ecosystem {
  /** A folder with one of these is a project. */
  readonly manifests: readonly string[];
  /** A project with one of these is no member of a workspace above it. */
  readonly lockfiles: readonly string[];
  readonly isWorkspace: (folder: string) => boolean;
  /** Undefined if there is nothing to install. */
  readonly recipeFor: (project: Project) => Recipe | undefined;
}

/** `judge` tells whether what is installed in a folder is up to date, or undefined if nothing is installed there. */
export function needsInstall(
  { folder, origin }: Project,
  judge: (installedIn: string) => boolean | undefined,
): boolean {
  const own = judge(folder);
  return own === false || !(origin === undefined ? own : judge(origin));
}
