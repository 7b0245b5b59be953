// A pooled task is two jobs: its agent's on a worker, and one here that judges the patch and prompts nobody.
import { relative } from "node:path";
import type { PlanTerms } from "../../../../adapters/journal/plans.ts";
import { shellWords } from "../../../../adapters/process/shell-words.ts";
import type { StartRequest } from "../../jobs/admission/fitness.ts";
import { withSlashes } from "../../policy/paths.ts";

export type Request = Omit<StartRequest, "env">;

interface Place {
  readonly top: string;
  readonly branch: string;
  readonly terms: Pick<PlanTerms, "remote" | "cwd">;
}

/** The worker's check lets the agent mend its work, and counts for nothing here. So nobody is asked about tests there. */
export function requestOnPool(local: Request, { top, branch, terms }: Place, note?: string): Request {
  const { worktree: _worktree, base: _base, hosts: _hosts, passEnv: _passEnv, onLimit: _onLimit, ...rest } = local;
  const folder = withSlashes(relative(top, terms.cwd));
  const check = local.check && folder ? `cd ${shellWords([`./${folder}`])} && ${local.check}` : local.check;
  const notes = [folder && `The plan is about the folder ${folder} of the repository.`, note].filter(Boolean);
  return {
    ...rest,
    repo: terms.remote!.url,
    ref: branch,
    check,
    allowTestChanges: check ? true : undefined,
    review: false,
    reviewRounds: undefined,
    close: true,
    prompt: [...local.prompt, ...notes.map((text) => ({ type: "text", text: `\n\n${text}` }))],
  };
}

export const requestToJudge = (local: Request, broughtFrom: string, base: string): Request => ({
  ...local,
  base,
  broughtFrom,
  carried: { onlyVerdict: true },
});
