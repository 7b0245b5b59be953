import { readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { liesIn } from "../relocation/move.ts";
import type { Ecosystem, Project, Recipe } from "./ecosystem.ts";
import { CARGO, GO } from "./fetched.ts";
import { isFollowed } from "./linked-folders.ts";
import { isAmongDependencies } from "./names.ts";
import { NODE } from "./node.ts";
import { kindOf } from "./project-files.ts";
import { PYTHON_PROJECTS } from "./python.ts";

const ECOSYSTEMS: readonly Ecosystem[] = [NODE, PYTHON_PROJECTS, CARGO, GO];

/** The names of the files that decide what is installed, also for managers that only a set-up of the user's runs. */
export const DEPENDENCY_LISTS: readonly string[] = [
  ...ECOSYSTEMS.flatMap(({ manifests, lockfiles }) => [...manifests, ...lockfiles]),
  ..."setup.cfg Pipfile .npmrc .yarnrc .yarnrc.yml Gemfile Gemfile.lock composer.json composer.lock".split(" "),
];

/** A manifest in one of these is not what the repository's tests need. */
const ASIDE = /^(\..*|docs?|examples?|samples?|fixtures?|tests?|testdata|templates?|bench(marks?)?|third.party)$/i;

export interface Search extends Pick<Project, "env" | "hasOutsidePython"> {
  readonly top: string;
  readonly state: string;
  readonly from: string | undefined;
  /** The job's, from the top. */
  readonly directory: string;
}

const hasAny = (folder: string, names: readonly string[]): boolean => names.some((name) => kindOf(folder, name));

/** From the top down to the job's directory, or else directly below the top. */
export function projectFolders(top: string, directory: string): string[] {
  const isProject = (folder: string): boolean =>
    kindOf(top, folder) === "folder" && ECOSYSTEMS.some(({ manifests }) => hasAny(join(top, folder), manifests));
  const names = directory.split(sep).filter(Boolean);
  const down = [".", ...names.map((_, index) => join(...names.slice(0, index + 1)))].filter(isProject);
  if (down.length > 0) return down;
  return readdirSync(top).filter((name) => !ASIDE.test(name) && !isAmongDependencies(name) && isProject(name));
}

/** The installs that a checkout needs once it has the origin's dependencies, each with its folder from the top. */
export function findRecipes(search: Search): (Recipe & { readonly folder: string })[] {
  const { top, from, state, directory, env, hasOutsidePython } = search;
  const folders = projectFolders(top, directory);
  const isUsable = (path: string): boolean => isFollowed(liesIn(top, path) ? top : from!, path, state);
  return ECOSYSTEMS.flatMap(({ manifests, lockfiles, isWorkspace, recipeFor }) => {
    const projects = folders.filter((folder) => hasAny(join(top, folder), manifests));
    const isMember = (folder: string): boolean =>
      !hasAny(join(top, folder), lockfiles) &&
      projects.some(
        (above) =>
          above !== folder && (above === "." || folder.startsWith(above + sep)) && isWorkspace(join(top, above)),
      );
    return projects.flatMap((folder) => {
      const project = {
        folder: join(top, folder),
        origin: from && join(from, folder),
        isUsable,
        env,
        hasOutsidePython,
      };
      const recipe = isMember(folder) ? undefined : recipeFor(project);
      return recipe ? [{ ...recipe, folder }] : [];
    });
  });
}
