import { APPROVE_MODES, tighter } from "../../../machines/domain/approval.ts";
import type { Backend } from "../../api/backend.ts";
import { BEHAVIOURS } from "./fake-agent.ts";
import { isRemoteAgent, REMOTE_AGENTS } from "./fake-host.ts";
import { schemaFor } from "./fake-threads.ts";
import { checkFor } from "./fake-workplaces.ts";
import { breakLoading } from "./faults.ts";
import { ModelJob } from "./model.ts";
import { type MoveKind, type Move, type Pick, agentOf, processesThat } from "./move.ts";
import { CWD, REVIEWER } from "./simulated-core.ts";
import type { World } from "./world.ts";

const MAX_TREES = 4;
const CLIENTS = ["the user", "an editor"];

const named = ({ model }: World, name: string | undefined): ModelJob => model.jobs.get(name!)!;
export const jobsThat = ({ model }: World, fits: (job: ModelJob) => boolean) =>
  model.stored.filter(fits).map(({ name }) => ({ on: name }));
export const roomForRoot = (world: World): boolean => jobsThat(world, ({ above }) => !above).length < MAX_TREES;
const byClients = (targets: readonly object[]) => targets.flatMap((target) => CLIENTS.map((by) => ({ ...target, by })));

export const callerOf = (world: World, by: string | undefined): Backend =>
  by === undefined || CLIENTS.includes(by) ? world.core.client(by) : world.core.inside(agentOf(world, by));

/** Each agent that is in a turn, with each job that its conversation has delegated. */
export function ownJobs(world: World, fits: (job: ModelJob) => boolean) {
  return processesThat(world, ({ inTurn }) => inTurn).flatMap(({ by }) =>
    jobsThat(
      world,
      (job) => !job.isReport && job.above?.row!.conversation === named(world, by).row!.conversation && fits(job),
    ).map((job) => ({ ...job, by })),
  );
}

function anyWorkplace(pick: Pick, seldom: () => boolean): Partial<Move> {
  const [worktree, rounds] = [seldom(), seldom() ? pick([1, 2, 3]) : undefined];
  const habit = rounds && pick([undefined, "changes tests", "changes tests", "changes nothing"] as const);
  const reviews = worktree ? pick([undefined, 1, 2]) : undefined;
  return { worktree, rounds, reviews, ...(habit && { habit, allowsTests: seldom() }) };
}

function anyAgent(pick: Pick): Partial<Move> {
  const agent = pick([...BEHAVIOURS, ...REMOTE_AGENTS, "plain", "plain", "plain"] as const);
  const seldom = (): boolean => pick([false, false, false, false, false, true]);
  // The directory of an agent elsewhere is its host's affair.
  const workplace = isRemoteAgent(agent) ? {} : anyWorkplace(pick, seldom);
  const onLimit = pick([undefined, undefined, "wait", "wait", "plain", "slow", "unasking"] as const);
  return {
    agent,
    onLimit,
    schema: seldom(),
    approve: pick([...APPROVE_MODES, "ask", "ask", undefined, undefined] as const),
    ...workplace,
  };
}

function start(world: World, move: Move): void {
  const { on, by, as, agent, budget, close, schema, rounds, habit, reviews, worktree } = move;
  const above = by === undefined || CLIENTS.includes(by) ? undefined : named(world, by);
  // A new conversation that names no mode has its parent's, or else the default.
  const approve = move.approve ?? (on === undefined ? undefined : "ask");
  const mode = tighter(approve ?? above?.mode ?? "ask", above?.mode ?? "all");
  const job = new ModelJob(as!, above, mode, { budget });
  const place =
    on === undefined
      ? { agent, cwd: CWD, worktree, apply: worktree && move.apply }
      : { conversation: named(world, on).row!.conversation };
  const mustStop = above?.mustStop;
  job.chosenMode = approve;
  world.model.jobs.set(job.name, job);
  // Another machine checks its own agent's reply.
  if (schema && !isRemoteAgent(agent)) job.inspection = "due";
  // A schema names its job, so it cannot pass to another.
  const onLimit = move.onLimit ?? above?.onLimit ?? "fail";
  job.onLimit = schema && onLimit !== "wait" ? "fail" : onLimit;
  job.asksForCheck = rounds !== undefined;
  world.request(
    () =>
      callerOf(world, by).call("start", {
        ...place,
        prompt: job.name,
        idempotencyKey: job.name,
        env: {},
        approve,
        onLimit: job.onLimit,
        budget: budget ?? 1000,
        close,
        schema: schema ? schemaFor(job.name) : undefined,
        ...(rounds && {
          check: checkFor(job.name),
          rounds,
          protect: habit && [habit],
          allowTestChanges: move.allowsTests && !above,
        }),
        ...(reviews && worktree && { review: REVIEWER, reviewRounds: reviews }),
      }),
    () => {
      job.acknowledged = true;
      world.oracle.demand("stop", !mustStop, `${by} could delegate although ${mustStop}`);
      world.read();
      if (!above) world.follow(job);
    },
  );
}

/** A request with a defect must leave all as it was. */
async function startAndThrow(world: World, move: Move): Promise<void> {
  const { core, oracle } = world;
  const { journal, supervisor } = core;
  const state = (): string =>
    JSON.stringify([journal.jobs.all(), [...supervisor.jobs.keys()], [...supervisor.conversations.keys()]]);
  const before = state();
  core.breaksResolving = move.throwsIn === "resolve";
  if (move.throwsIn === "load") breakLoading(supervisor, move.as!);
  else journal.defectiveKey = move.as;
  start(world, move);
  core.breaksResolving = false;
  await core.settle();
  if (core.supervisor === supervisor)
    oracle.demand("isolation", state() === before, `the request for ${move.as} threw, and changed a job`);
}

function describeJob({
  as,
  agent,
  approve,
  schema,
  rounds,
  habit,
  allowsTests,
  reviews,
  worktree,
  apply,
  onLimit,
}: Move): string {
  const extras = [
    schema && "a schema",
    worktree && (apply ? "a worktree to apply" : "a worktree"),
    rounds && `a check of ${rounds} rounds`,
    rounds && habit && `an author that ${habit}${allowsTests ? ", with leave" : ""}`,
    reviews && worktree && `up to ${reviews} reviews`,
    onLimit && `"${onLimit}" at a limit`,
  ].filter(Boolean);
  const mode = approve ? `under "${approve}"` : "naming no mode";
  return `${as} on a ${agent} agent ${mode}${extras.length > 0 ? ` with ${extras.join(" and ")}` : ""}`;
}

function cancel(world: World, { on, by }: Move): void {
  const { model, core, oracle } = world;
  const job = named(world, on);
  const spared = new Set(
    model.stored.flatMap((other) => (other.open && !other.isUnder(job) ? other.row.conversation : [])),
  );
  const waits = model.stored.some((other) => other.above === job && other.open && !other.isSuccessor);
  world.request(
    () => callerOf(world, by).call("cancel", { id: job.row!.id }),
    () => {
      world.read();
      oracle.cancelReturned(job, spared);
    },
  );
  if (core.journal.jobs.get(job.row!.id)!.cancelledAt === null) return;
  job.stopReason ??= `${on} had been cancelled`;
  job.cancelledWhileWaiting ||= waits;
  if (by !== undefined) job.delivered ||= "perhaps";
}

/** What a user, an editor or an agent asks of the supervisor. */
export const REQUEST_MOVES: Readonly<Record<string, MoveKind>> = {
  run: {
    weight: 2,
    targets: (world) => (roomForRoot(world) ? [{}] : []),
    details: (pick) => ({
      ...anyAgent(pick),
      budget: pick([undefined, undefined, 0, 1]),
      close: pick([false, false, false, true]),
      apply: pick([false, true]),
    }),
    tell: (move) =>
      `the user runs ${describeJob(move)}${move.budget === undefined ? "" : ` with $${move.budget}`}${move.close ? ", to be closed" : ""}`,
    make: start,
  },
  send: {
    weight: 2,
    targets: (world) => (roomForRoot(world) ? byClients(jobsThat(world, () => true)) : []),
    tell: ({ by, as, on }) => `${by} sends ${as} to the conversation of ${on}`,
    make: start,
  },
  delegate: {
    weight: 10,
    targets: (world) => processesThat(world, ({ job }) => job!.open),
    details: anyAgent,
    tell: (move) => `${move.by} runs ${describeJob(move)}`,
    make: start,
  },
  followUp: {
    weight: 2,
    targets: (world) => ownJobs(world, () => true),
    tell: ({ by, as, on }) => `${by} sends ${as} to the conversation of ${on}`,
    make: start,
  },
  throwInRequest: {
    weight: 1,
    targets: (world) => [{}, ...processesThat(world, ({ job }) => job!.open), ...jobsThat(world, () => true)],
    details: (pick) => ({ agent: "plain", throwsIn: pick(["resolve", "apply", "load"] as const) }),
    tell: ({ by = "the user", on, as, throwsIn }) =>
      `${by} asks for ${as}${on ? ` in the conversation of ${on}` : ""}, and the request throws in its ${throwsIn} phase`,
    make: startAndThrow,
  },
  collect: {
    weight: 3,
    targets: (world) => ownJobs(world, ({ open }) => !open),
    tell: ({ by, on }) => `${by} collects the result of ${on}`,
    make(world, { by, on }) {
      const job = named(world, on);
      job.delivered ||= "perhaps";
      const certain = !named(world, by).row!.cut && !job.row!.collected;
      const supervisor = world.core.supervisor;
      world.request(
        () => callerOf(world, by).call("jobs", { ids: [job.row!.id], until: "now" }),
        () => certain && !supervisor.interpreter.halted && (job.delivered = true),
      );
    },
  },
  inquire: {
    weight: 2,
    targets: (world) => jobsThat(world, (job) => job.open && !job.above && !world.followers.has(job)),
    tell: ({ on }) => `the user asks after ${on}`,
    make: (world, { on }) => world.follow(named(world, on)),
  },
  cancel: {
    weight: 3,
    targets: (world) => [...jobsThat(world, ({ open }) => open), ...ownJobs(world, ({ open }) => open)],
    tell: ({ by = "the user", on }) => `${by} cancels ${on}`,
    make: cancel,
  },
  close: {
    weight: 1,
    targets: (world) => jobsThat(world, () => true),
    tell: ({ on }) => `the user closes the conversation of ${on}`,
    make(world, { on }) {
      const id = named(world, on).row!.conversation;
      world.request(() => world.core.client().call("close", { id }));
      if (world.core.journal.conversations.get(id)!.state !== "closed") return;
      for (const job of world.model.stored)
        if (job.open && job.row.conversation === id) job.stopReason ??= "its conversation had been closed";
    },
  },
  attach: {
    weight: 1,
    targets: (world) => byClients(jobsThat(world, ({ above }) => !above)),
    details: (pick) => ({ parting: pick(["keep", "cancel", "close"] as const) }),
    tell: ({ by, on, parting }) => `${by} attaches to the conversation of ${on}, to ${parting} it on leaving`,
    make(world, { by, on, parting = "keep" }) {
      const id = named(world, on).row!.conversation;
      if (parting !== "keep") world.leased.add(id);
      world.request(() => callerOf(world, by).call("attach", { id, parting, mcpServers: [] }));
    },
  },
  leave: {
    weight: 1,
    targets: ({ core }) =>
      core.supervisor.conversations.values().some(({ attachment }) => attachment) ? byClients([{}]) : [],
    tell: ({ by }) => `${by} leaves`,
    make: (world, { by }) => callerOf(world, by).close(),
  },
};
