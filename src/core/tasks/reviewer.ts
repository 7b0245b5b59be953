// Starts a reviewer, in a copy of the work and under a mode that only reads.
import type { GitCaller } from "../../../adapters/git/git.ts";
import { AgentctlError, errorOf } from "../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../machines/domain/job-endings.ts";
import { admitJob } from "../jobs/admission/apply.ts";
import { type Admissible, resolveAndAssess } from "../jobs/admission/assess.ts";
import { isConfinedHere } from "../jobs/admission/checkout.ts";
import type { StartRequest } from "../jobs/admission/fitness.ts";
import type { Resolved } from "../jobs/admission/resolve.ts";
import type { Caller } from "../jobs/caller.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { policyInCopy } from "../workspaces/sandbox/copy-policy.ts";
import type { Files } from "../workspaces/workplaces.ts";
import { REPLY_SCHEMA, reviewPrompt, type Subject } from "./review-prompt.ts";

export interface ReviewerOrder extends Subject {
  /** Its `cwd` is where the work lies, or where the worktree came from. */
  readonly request: StartRequest;
  readonly title: string;
  readonly files: Files;
  /** The directory of the work's author. */
  readonly cwd: string;
  /** The job whose work it is. */
  readonly job: string | undefined;
  readonly git: GitCaller;
}

async function sandboxFor({ services, author }: Caller, planned: Resolved & Admissible) {
  if (!isConfinedHere(planned)) return undefined;
  if (author?.settings.sandbox) return author.settings.sandbox;
  const { admitSandbox, requireSandbox } = await import("../jobs/admission/sandbox.ts");
  await requireSandbox(services, planned);
  return (await admitSandbox(services, planned)).policy;
}

export function reviewerRequest(request: StartRequest): StartRequest {
  // A successor at a limit could be the author's own agent.
  const onLimit = request.onLimit === "wait" ? "wait" : "fail";
  return { ...request, approve: "reads", onLimit, schema: REPLY_SCHEMA, close: true, reviewer: { title: "" } };
}

export async function admitReviewer(caller: Caller, order: ReviewerOrder): Promise<LiveJob> {
  const [{ services }, { files, cwd, title, job, git }] = [caller, order];
  const planned = resolveAndAssess(caller, reviewerRequest(order.request));
  if (planned.agent.abilities.elsewhere)
    throw new AgentctlError(
      "usage.invalid",
      `${planned.agent.name} works on another machine, where the files are not.`,
    );
  const [policy, workplaces] = [await sandboxFor(caller, planned), await services.workplaces()];
  const { copy, cwd: directory, ...change } = await workplaces.copyForReview({ files, cwd, sandbox: policy }, git);
  // The holder of a token can read the prompt, and may not read the user's checkout.
  const patch = planned.settings.grant && files.checkedIn === "here" ? undefined : change.patch;
  const prompt = [{ type: "text", text: services.secrets.hide(reviewPrompt(order, { ...change, patch })) }];
  const request = { ...planned.request, prompt, reviewer: { title, job, snapshot: files.snapshot, copy: copy.path } };
  const sandbox = policy && policyInCopy(policy, { ...copy, of: planned.top ?? copy.of });
  try {
    return await services.interpreter.request((step) => {
      if (git.signal?.aborted) throw errorOf(NOT_STARTED);
      return admitJob(step, caller, { ...planned, request, cwd: directory }, { setUp: undefined, sandbox });
    }, true);
  } catch (error) {
    await workplaces.removeCopy(copy.path);
    throw error;
  }
}
