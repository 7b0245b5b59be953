import type { Results, Validated } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { plans } from "./plans-of-jobs.ts";

export async function pullRequest(
  caller: Caller,
  params: Validated<"pullRequest">,
  signal?: AbortSignal,
): Promise<Results["pullRequest"]> {
  return { url: await (await plans()).pullRequest({ caller, env: params.env }, params, signal) };
}

export async function previewPullRequest(
  caller: Caller,
  { cwd, env, onto }: Validated<"previewPullRequest">,
  signal?: AbortSignal,
): Promise<Results["previewPullRequest"]> {
  const [{ checkoutAround, vetPullRequest }, starter] = [await plans(), { caller, env }];
  return vetPullRequest(starter, { top: await checkoutAround(starter, cwd), branch: onto }, signal);
}
