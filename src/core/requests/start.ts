import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { AgentctlError, errorOf } from "../../../machines/failure.ts";
import { NOT_AT_WORK } from "../../../machines/job-endings.ts";
import { textOf, tighter } from "../../../machines/vocabulary.ts";
import type { Results } from "../../api/backend.ts";
import { cutToBytes } from "../../api/reply.ts";
import type { Checked } from "../../api/requests.ts";
import { LiveJob } from "../actors/job.ts";
import { locate } from "../config/agents.ts";
import { agentEnvironment } from "../endpoint.ts";
import { noRoom } from "../pool.ts";
import { revive } from "../recovery.ts";
import { jobView, PREVIEW } from "../views.ts";
import { type Caller, seesJob } from "./caller.ts";
import { findConversation, findJob } from "./lookup.ts";
import { checkPrompt, type Plan, plan } from "./plan.ts";

type Request = Checked<"start">;

const LOCAL_OWNER = "local";
const TITLE_BYTES = 120;

export async function start(caller: Caller, request: Request): Promise<Results["start"]> {
  const { supervisor } = caller;
  const { journal, interpreter } = supervisor;
  const view = (id: string): Results["start"]["job"] => jobView(journal, findJob(caller, id), PREVIEW);
  checkPrompt(request);

  const repeated = (): string | undefined => journal.jobs.withKey(LOCAL_OWNER, request.idempotencyKey ?? "")?.id;
  const target = request.onBusy === "steer" && !repeated() ? busyJob(caller, request) : undefined;
  if (target && (await steer(caller, target, request))) return { job: view(target.id), steered: true };

  const id = repeated() ?? interpreter.request(() => admit(caller, request, target !== undefined), true);
  // Only now, so that a report left over from before a restart does not get ahead of the new prompt.
  if (!caller.inside)
    for (const job of supervisor.jobs.get(id)?.conversation.jobs ?? []) revive(supervisor, job, request.env);
  return { job: view(id), steered: false };
}

/** The job that a child's call counts under: its turn, or the last one while that waits for background work. */
function parentOf({ inside }: Caller): LiveJob | undefined {
  if (!inside) return undefined;
  if (inside.job.actor.snapshot.status === "done") throw errorOf(NOT_AT_WORK);
  return inside.job;
}

function busyJob(caller: Caller, { conversation }: Request): LiveJob | undefined {
  return conversation === undefined
    ? undefined
    : caller.supervisor.conversations.get(findConversation(caller, conversation).id)?.current;
}

async function steer(caller: Caller, job: LiveJob, request: Request): Promise<boolean> {
  // A running turn cannot change its settings, and a prompt must not run under looser ones than it asked for.
  const ceiling = parentOf(caller)?.settings.approve;
  const differs = (["approve", "model", "effort"] as const).some(
    (name) => request[name] !== undefined && request[name] !== job.settings[name],
  );
  if (
    differs ||
    !seesJob(caller, job.row) ||
    (ceiling && tighter(ceiling, job.settings.approve) !== job.settings.approve)
  )
    return false;
  if (!(await job.conversation.child.busy?.steer(request.prompt))) return false;
  job.notice(`Steered: ${textOf(request.prompt)}`);
  return true;
}

/** Every check comes before the first change, so a refusal leaves nothing behind. */
function admit(caller: Caller, request: Request, couldNotSteer: boolean): string {
  const { supervisor } = caller;
  const { journal, pool } = supervisor;
  supervisor.refuseIfShuttingDown();
  const parent = parentOf(caller);
  const existing = request.conversation === undefined ? undefined : findConversation(caller, request.conversation);
  const live = existing && supervisor.conversation(existing.id);
  const tree = parent?.tree ?? { env: request.env, jobs: 0 };
  const delegation = { type: "delegate", jobsInTree: tree.jobs } as const;
  parent?.actor.check(delegation);
  live?.actor.check({ type: "enqueue", job: "", mayWait: request.onBusy !== "fail" });

  const planned = plan(caller, request, existing, parent);
  const { agent, settings, config } = planned;
  if (!live || !pool.holders.has(live.child)) {
    locate(agent, agentEnvironment(tree.env!, agent), planned.cwd);
    if (parent && !pool.hasRoom(settings.limits.maxChildren)) throw errorOf(noRoom(settings.limits.maxChildren));
  }
  if (request.name !== undefined && journal.conversations.wasUsed(request.name)) {
    throw new AgentctlError(
      "usage.invalid",
      `The name "${request.name}" has been used, and no handle is used twice. Choose another, or send to it.`,
    );
  }

  if (existing) journal.conversations.update(existing.id, { settings: planned.lasting });
  const conversation = existing?.id ?? createConversation(caller, request, planned, parent).id;
  tree.jobs++;
  parent?.actor.send(delegation);
  const job = LiveJob.create(
    supervisor,
    {
      conversation,
      origin: parent ? "agent" : "user",
      owner: LOCAL_OWNER,
      idempotencyKey: request.idempotencyKey ?? null,
      settings,
    },
    request.prompt,
    { above: parent, tree, config, needsConsent: parent !== undefined && !agent.asks && settings.approve !== "all" },
  );
  for (const notice of planned.notices) job.notice(notice);
  if (couldNotSteer) job.notice(`The running turn of ${conversation} could not be steered, so the prompt was queued.`);
  return job.id;
}

function createConversation(
  { supervisor }: Caller,
  request: Request,
  { agent, cwd, lasting }: Plan,
  parent: LiveJob | undefined,
): ConversationRow {
  const { conversations } = supervisor.journal;
  const now = supervisor.interpreter.now();
  const row: ConversationRow = {
    id: conversations.claimHandle(agent.name, request.name),
    agent: agent.name,
    parent: parent?.conversation.id ?? null,
    owner: LOCAL_OWNER,
    cwd,
    title: cutToBytes(/\S.*/.exec(textOf(request.prompt))?.[0].trim() ?? "", TITLE_BYTES),
    settings: lasting,
    session: null,
    state: "open",
    turns: 0,
    createdAt: now,
    updatedAt: now,
  };
  conversations.insert(row);
  return row;
}
