import { join } from "node:path";
import type { Clone } from "../../../adapters/git/clone.ts";
import { createWorktree, discardWorktree, type Worktree } from "../../../adapters/git/worktree.ts";
import { tighter } from "../../../machines/domain/approval.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import { findHome } from "../../home.ts";
import { LiveJob } from "../actors/job.ts";
import { consentTo } from "../policy/cost.ts";
import { isUngoverned } from "../policy/launch.ts";
import { revive } from "../recovery.ts";
import { type Expectation, expectation } from "../structured.ts";
import { jobView, PREVIEW } from "../views.ts";
import { type Caller, ownerOf, refuseIfHeld, seesJob } from "./caller.ts";
import { withClone } from "./clones.ts";
import { storeConversation, titleOf } from "./conversations.ts";
import { findConversation, findJob } from "./lookup.ts";
import { checkPrompt } from "./plan.ts";
import { parentOf, vet } from "./vet.ts";

type Request = Checked<"start">;

/** What takes time to get ready, and so cannot happen inside the step that admits the job. */
interface Prepared {
  readonly expected: Expectation | undefined;
  readonly worktree: Worktree | undefined;
  readonly clone: Clone | undefined;
  readonly couldNotSteer: boolean;
}

export async function start(caller: Caller, request: Request, signal?: AbortSignal): Promise<Results["start"]> {
  const { supervisor } = caller;
  const { journal, interpreter } = supervisor;
  const answer = (id: string, steered = false): Results["start"] => ({
    job: jobView(supervisor, findJob(caller, id), PREVIEW),
    steered,
  });
  const repeated = (): string | undefined => journal.jobs.withKey(ownerOf(caller), request.idempotencyKey ?? "")?.id;
  checkPrompt(request);
  if (repeated()) return answer(repeated()!);

  const target = request.onBusy === "steer" ? busyJob(caller, request) : undefined;
  if (target && (await steer(caller, target, request))) return answer(target.id, true);
  const expected = request.schema && (await expectation(request.schema));
  const worktree = request.worktree ? await prepareWorktree(caller, request) : undefined;
  const prepared = { expected, worktree, couldNotSteer: target !== undefined };

  let admitted: string | undefined;
  try {
    // The same request may have got ahead while this one waited.
    admitted = await withClone(caller, request, signal, (placed, clone) =>
      repeated() ? undefined : interpreter.request(() => admit(caller, placed, { ...prepared, clone }), true),
    );
  } finally {
    if (worktree && !admitted) await discardWorktree(worktree, caller.env);
  }
  if (admitted === undefined) return answer(repeated()!);
  // Only now, so that a report left over from before a restart does not get ahead of the new prompt.
  if (!caller.inside)
    for (const job of supervisor.jobs.get(admitted)?.conversation.jobs ?? []) revive(supervisor, job, request.env);
  // Once it is acknowledged, this machine may be switched off.
  const job = supervisor.jobs.get(admitted);
  if (job?.inTransit)
    await supervisor.changes.until([job.id, job.conversation.id], () => !job.inTransit).catch(() => {});
  return answer(admitted);
}

function busyJob(caller: Caller, { conversation }: Request): LiveJob | undefined {
  return conversation === undefined
    ? undefined
    : caller.supervisor.conversations.get(findConversation(caller, conversation).id)?.current;
}

async function steer(caller: Caller, job: LiveJob, request: Request): Promise<boolean> {
  refuseIfHeld(caller, job.conversation.id);
  // A running turn cannot change its settings, and a prompt must not run under looser ones than it asked for.
  const ceiling = parentOf(caller)?.settings.approve;
  const differs = (["approve", "model", "effort"] as const).some(
    (name) => request[name] !== undefined && request[name] !== job.settings[name],
  );
  if (
    differs ||
    request.schema ||
    !seesJob(caller, job.row) ||
    (ceiling && tighter(ceiling, job.settings.approve) !== job.settings.approve)
  )
    return false;
  if (!(await job.conversation.child.busy?.steer(request.prompt))) return false;
  job.notice(`Steered: ${textOf(request.prompt)}`);
  return true;
}

function prepareWorktree(caller: Caller, request: Request): Promise<Worktree> {
  const { interpreter, options } = caller.supervisor;
  const { planned, tree } = interpreter.request(() => vet(caller, request));
  return createWorktree(
    planned.cwd,
    tree.env!,
    join(options.state ?? findHome(tree.env!).state, "worktrees"),
    planned.agent.name,
  );
}

function admit(caller: Caller, request: Request, prepared: Prepared): string {
  const { worktree, clone, couldNotSteer } = prepared;
  const { supervisor } = caller;
  const vetted = vet(caller, request);
  const { parent, existing, tree, depth, planned } = vetted;
  const { agent, config } = planned;
  const attended = existing !== undefined && supervisor.conversation(existing.id).attachment !== undefined;
  const asker = {
    agent: agent.name,
    confirmCost: request.confirmCost,
    budget: planned.settings.budget,
    parent,
    attended,
  };
  const settings = {
    ...planned.settings,
    cost: agent.price ? consentTo(agent.price, request.prompt, asker) : undefined,
  };
  const expected = settings.remote ? undefined : prepared.expected;

  if (existing) {
    const title = existing.title || titleOf(supervisor.secrets.hideIn(request.prompt));
    supervisor.journal.conversations.update(existing.id, { settings: planned.lasting, title });
  }
  const conversation = (existing ?? storeConversation(caller, request, vetted, prepared)).id;
  tree.jobs++;
  parent?.actor.send(vetted.delegation);
  const job = LiveJob.create(
    supervisor,
    {
      conversation,
      depth,
      origin: parent ? "agent" : "user",
      owner: ownerOf(caller),
      idempotencyKey: request.idempotencyKey ?? null,
      settings,
    },
    expected ? [...request.prompt, expected.instruction] : request.prompt,
    {
      above: parent,
      tree,
      config,
      expected,
      needsConsent: settings.cost?.by === "gate" || isUngoverned(agent, settings, parent !== undefined),
    },
  );
  for (const notice of planned.notices) job.notice(notice);
  if (worktree) job.notice(`Works on the branch ${worktree.branch}, in ${worktree.path}`);
  if (clone) job.notice(`Works on ${clone.ref} of ${clone.repo}, in ${clone.path}`);
  if (couldNotSteer) job.notice(`The running turn of ${conversation} could not be steered, so the prompt was queued.`);
  return job.id;
}
