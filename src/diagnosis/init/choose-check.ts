import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { loadConfig } from "../../core/config/load.ts";
import { findProject } from "../../core/config/project.ts";
import { invalid } from "../../core/policy/invalid.ts";
import { foldersUp, usualCheckIn } from "./usual-checks.ts";

export interface ChosenCheck {
  /** Where the project's file is or will be, and where the check runs. */
  readonly folder: string;
  readonly check: string;
}

/** A second file below the project's own would hide that one, so the folder of one that exists comes first. */
export function chooseCheck(
  { userConfig, configFile }: { readonly userConfig: string; readonly configFile: string | undefined },
  directory: string,
  given: string | undefined,
): ChosenCheck {
  const cwd = realpathSync.native(directory);
  const top = findCheckout(cwd);
  if (top === undefined)
    throw invalid(`${cwd} is not in a git repository, which a worktree needs. Run \`git init\` there, and commit.`);
  const project = findProject(userConfig, cwd);
  const folder = project
    ? dirname(project.file)
    : (foldersUp(cwd, top).find((one) => usualCheckIn(one, top) !== undefined) ?? cwd);
  if (given === undefined && project?.settings.check !== undefined && project.trust !== "trusted")
    throw invalid(
      `${project.file} has a check, but is not trusted. Read it with \`agentctl trust --dry-run\` and trust it, or give --check COMMAND.`,
    );
  const check =
    given ?? loadConfig({ file: userConfig, inline: {} }, configFile ?? null, cwd).check ?? usualCheckIn(folder, top);
  if (check === undefined)
    throw invalid(
      `Nothing in ${folder} tells how its tests are run. Name the command, as in: agentctl init --check "./run-tests.sh"`,
    );
  return { folder, check };
}
