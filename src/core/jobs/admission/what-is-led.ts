// What names the user's checkout, and cannot be led to the worktree, would have a check pass on the user's code.
import { statSync } from "node:fs";
import { relative } from "node:path";
import { isAmongDependencies } from "../../../../adapters/dependencies/names.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { leadCommandLine } from "../../../../adapters/relocation/command-line.ts";
import { liesIn } from "../../../../adapters/relocation/move.ts";
import { findEditableInstalls } from "../../../../adapters/relocation/outside-python.ts";
import { isOnlyInOrigin, type Mention } from "../../../../adapters/relocation/paths-in-text.ts";
import { leadVariables } from "../../../../adapters/relocation/variables.ts";
import type { SetUp } from "../../../../machines/domain/work.ts";
import { invalid } from "../../policy/invalid.ts";
import type { WorkspaceRows } from "../../workspaces/find-workspace.ts";
import { moveTo } from "../../workspaces/move.ts";
import type { Plan } from "./plan.ts";
import type { Resolved } from "./resolve.ts";

/** `checkout` has just been made, if there is one. Throws for a job with a check, and returns notices for any other. */
export function validateWhatIsLed(
  journal: WorkspaceRows,
  { env, cwd, settings: { check, mayWrite } }: Resolved & Plan,
  checkout: WorkspaceRow | undefined,
  setUp: SetUp | undefined,
): string[] {
  const around = checkout ?? (check && journal.workspaces.around(cwd));
  const move = moveTo(journal, around, env);
  if (!move || !(check ?? mayWrite)) return [];
  const { copy = [], command, dependencies = [], installs = [] } = setUp ?? {};
  function refuseIfLacking(mention: Mention): boolean {
    const path = relative(move!.to, mention.twin);
    const mayCome =
      command !== undefined || copy.length + installs.length > 0 || dependencies.some((one) => liesIn(one, path));
    if (!checkout || mayCome || !isOnlyInOrigin(mention) || statSync(mention.path).isDirectory()) return false;
    throw invalid(
      `The check names ${mention.path}, which ${move!.to} would not have, as git does not track it. Add ${path} to .worktreeinclude, or keep that file outside the checkout.`,
    );
  }
  if (check) leadCommandLine(move, check.command, env, refuseIfLacking);
  const [file] = findEditableInstalls(move, leadVariables(move, env, isAmongDependencies), check?.command).unmovable;
  if (file === undefined) return [];
  const cause = `Python would import your checkout's code, and not the agent's, because of the editable install in ${file}. Use a venv inside the project, which a worktree gets a copy of.`;
  if (check) throw invalid(cause);
  return [cause];
}
