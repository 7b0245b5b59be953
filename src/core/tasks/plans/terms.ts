import type { PlanTerms, TaskSpec } from "../../../../adapters/journal/plans.ts";
import { AgentctlError, errorOf, failureOf, messageOf } from "../../../../machines/domain/failure.ts";
import { describePrice, isFree } from "../../../../machines/domain/money.ts";
import { resolveAndAssess } from "../../jobs/admission/assess.ts";
import { isConfinedHere } from "../../jobs/admission/checkout.ts";
import type { StartRequest } from "../../jobs/admission/fitness.ts";
import { isUser } from "../../jobs/caller.ts";
import { invalid } from "../../policy/invalid.ts";
import { requestOnPool } from "../pooled/requests.ts";
import { isPooled } from "../pooled/vet.ts";
import type { Starter } from "../task-jobs.ts";

type Request = Omit<StartRequest, "env">;

/** What each job of a task gets, also in a conversation that goes on. */
export function termsOfTask({ settings }: PlanTerms, task: Pick<TaskSpec, "check">): Partial<StartRequest> {
  const { model: _model, effort: _effort, ...terms } = settings as Partial<StartRequest>;
  return { ...terms, check: task.check ?? terms.check };
}

/** A model or an effort is meant for the plan's own agent. */
export function requestForTask(terms: PlanTerms, task: Pick<TaskSpec, "check" | "agent">, text: string): Request {
  const { agent = terms.agent } = task;
  const own = agent === terms.agent && (terms.settings as Partial<StartRequest>);
  return {
    ...own,
    ...termsOfTask(terms, task),
    agent,
    cwd: terms.cwd,
    worktree: true,
    prompt: [{ type: "text", text }],
  };
}

/** Whatever would refuse a task comes out before the first is paid for. Returns the terms with the config's defaults in them. */
export async function vetTerms(
  { caller, env }: Starter,
  terms: PlanTerms,
  tasks: readonly TaskSpec[],
): Promise<PlanTerms> {
  const pooled = new Set<string>();
  async function vet(task: Pick<TaskSpec, "check" | "agent">) {
    const asked = requestForTask(terms, task, "A task");
    const onlyVerdict = isPooled({ caller, env }, terms, asked.agent!);
    const planned = resolveAndAssess(caller, { ...asked, carried: { onlyVerdict }, env });
    const { settings, request, top = terms.cwd } = planned;
    const onPool = () => requestOnPool({ ...asked, check: settings.check?.command }, { top, branch: "HEAD", terms });
    const { agent } = onlyVerdict ? resolveAndAssess(caller, { ...onPool(), env }) : planned;
    if (onlyVerdict) pooled.add(agent.name);
    if (!settings.mayWrite) throw invalid(`Under the mode "${settings.approve}", ${agent.name} could change no file.`);
    if (agent.price && !isFree(agent.price) && !request.confirmCost && !caller.inside)
      throw new AgentctlError(
        "cost.unconfirmed",
        `Each task would start ${agent.name} at ${describePrice(agent.price)}. Nothing was sent. Agree to that with --yes.`,
      );
    if (isConfinedHere(planned))
      await (await import("../../jobs/admission/sandbox.ts")).requireSandbox(caller.services, planned);
    return settings;
  }
  const { check, review, approve, sandboxed } = await vet({});
  const kinds = new Map(
    tasks
      .filter(({ done, agent, check: own }) => !done && (agent ?? own))
      .map((task) => [`${task.agent} ${task.check}`, task]),
  );
  for (const task of kinds.values())
    await vet(task).catch((error: unknown) => {
      throw errorOf({ ...failureOf(error), message: `Task ${task.id}: ${messageOf(error)}` });
    });
  const settled = { check: check?.command ?? false, review: review?.agent ?? false, sandbox: sandboxed && true };
  const byModel = isUser(caller) ? undefined : { approve, lead: caller.inside?.job.conversation.id };
  const remote = terms.remote && { ...terms.remote, agents: [...pooled] };
  return { ...terms, settings: { ...terms.settings, ...settled }, byModel, remote };
}
