import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Invocation } from "../invocation.ts";
import { attendLanding } from "./land.ts";

/** A conversation's work is landed first. Resolves with the URL. */
export async function openPullRequest(
  invocation: Invocation,
  orchestrator: Orchestrator,
  id: string,
  base?: string,
): Promise<string> {
  const options = { draft: invocation.has("draft"), onto: invocation.value("onto"), base };
  return (await attendLanding(invocation, orchestrator, [id], () => orchestrator.pullRequest(id, options))).url;
}
