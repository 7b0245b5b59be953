import { findRecipes, projectFolders, type Search } from "../../../adapters/dependencies/find-recipes.ts";
import { findReusable } from "../../../adapters/dependencies/find-reusable.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { realPathOf } from "../../../adapters/relocation/move.ts";
import { findEditableInstalls } from "../../../adapters/relocation/outside-python.ts";
import type { Install, SetUpTerms } from "../../../machines/domain/work.ts";

export interface DependencyPlan {
  readonly dependencies: readonly string[];
  readonly installs: readonly Install[];
  readonly notices: readonly string[];
}

type Places = Pick<Search, "top" | "from" | "state" | "directory"> & { readonly ignored?: readonly string[] };

/** Conda's base environment is active in every shell of its users, and says nothing of a project. */
function hasOutsidePython({ top, from, state }: Places, env: GitCaller["env"]): boolean {
  if (from === undefined) return false;
  if (env.VIRTUAL_ENV || (env.CONDA_PREFIX && env.CONDA_DEFAULT_ENV !== "base")) return true;
  const { folders, unmovable } = findEditableInstalls(
    { origins: [from], to: top, state, home: realPathOf(env.HOME ?? "") },
    env,
  );
  return folders.length + unmovable.length > 0;
}

/** `tellsOfSkips` is false for a job that would have no use for an install. */
export async function planDependencies(
  places: Places,
  { rights, tellsOfSkips }: Pick<SetUpTerms, "rights"> & { readonly tellsOfSkips: boolean },
  git: GitCaller,
): Promise<DependencyPlan> {
  const [{ top, from, directory }, { env }] = [places, git];
  const dependencies =
    from === undefined ? [] : await findReusable({ ...places, from }, projectFolders(top, directory), git);
  const [installs, notices]: [Install[], string[]] = [[], []];
  const recipes = findRecipes({ ...places, env, hasOutsidePython: () => hasOutsidePython(places, env) });
  for (const { withoutScripts, ...recipe } of recipes) {
    const why = "could run the repository's code, which takes a sandbox, a check or --approve all";
    if (rights === "all") installs.push(recipe);
    else if (rights === "without scripts" && withoutScripts) installs.push({ ...recipe, ...withoutScripts });
    else if (tellsOfSkips && !recipe.onlyFetches)
      notices.push(`Dependencies are not installed: \`${recipe.command}\` ${why}.`);
  }
  return { dependencies, installs, notices };
}
