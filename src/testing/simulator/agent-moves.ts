import { failed } from "../../../machines/domain/outcome.ts";
import type { Reading } from "../../core/schema/types.ts";
import { BREAKABLE_METHODS, type BreakableMethod } from "./fake-agent.ts";
import { type MoveKind, agentOf, agentsThat, processesThat } from "./move.ts";
import type { World } from "./world.ts";

/** The manual's figure: a turn that has passed its budget has this long to turn out complete. */
const LAST_REQUEST_GRACE = 3000;

const working = (world: World) => agentsThat(world, ({ inTurn }) => inTurn);

/** A child with no prompt yet has no job to be known by, so these go by its place in the order of starts. */
function children({ core }: World, fits: "alive" | "pending"): { readonly on: string }[] {
  return core.agents.flatMap((agent, index) =>
    (fits === "alive" ? agent.alive && !agent.isSubagent : agent.pending.length > 0) ? { on: String(index + 1) } : [],
  );
}

function spend(world: World, by: string, turnGoesOn: boolean): void {
  const { job, host } = agentOf(world, by);
  const { root, row } = job!;
  const cost = [{ amount: String(job!.spent - job!.spentInEarlierTurns + 1), currency: "USD" }];
  host.usage({ cost }, { turnGoesOn });
  if (world.core.journal.jobs.get(row!.id)!.usage.cost?.[0]?.amount === String(job!.spent + 1)) job!.spent++;
  const total = world.model.stored.reduce((sum, other) => sum + (other.root === root ? other.spent : 0), 0);
  if (total <= (root.budget ?? Infinity)) return;
  if (turnGoesOn) root.stopReason ??= `${root.name} was over its budget`;
  else root.graceUntil ??= world.core.clock.now() + LAST_REQUEST_GRACE;
}

const verdict = (weight: number, text: string, reading: Reading): MoveKind => ({
  weight,
  targets: ({ core }) => [...core.fakeThreads.computations.keys()].map((on) => ({ on })),
  tell: ({ on }) => `the reply of ${on} ${text}`,
  make: (world, { on }) => world.endInspection(world.model.jobs.get(on!)!, reading),
});

/** What an agent does by itself, and what becomes of that. */
export const AGENT_MOVES: Readonly<Record<string, MoveKind>> = {
  say: {
    weight: 3,
    targets: working,
    tell: ({ by, as }) => `${by} says "${as}"`,
    async make(world, { by, as }) {
      const { core } = world;
      const [agent, starts] = [agentOf(world, by), core.starts];
      agent.lastHeard = core.clock.now();
      world.noteSignOfWork(agent.job!);
      agent.host.update({ type: "message", messageId: "m", text: as! });
      await core.settle();
      const stored = [...core.journal.events.messagesOf(agent.job!.row!.id)].some(({ text }) => text === as);
      // Words that a crash overtook may be lost, and no others.
      if (stored || starts === core.starts) agent.job!.said += as;
    },
  },
  spend: {
    weight: 2,
    targets: working,
    tell: ({ by }) => `${by} spends a dollar`,
    make: (world, { by }) => spend(world, by!, true),
  },
  spendLast: {
    weight: 1.5,
    targets: working,
    tell: ({ by }) => `${by} spends a dollar, on what may be its last request`,
    make: (world, { by }) => spend(world, by!, false),
  },
  finish: {
    weight: 9,
    targets: working,
    tell: ({ by }) => `${by} ends its turn`,
    make: (world, { by }) => world.finish(agentOf(world, by)),
  },
  fail: {
    weight: 1,
    targets: working,
    tell: ({ by }) => `${by} fails`,
    make: (world, { by }) => agentOf(world, by).finish(failed({ code: "agent.failed", message: "It failed." })),
  },
  linger: {
    weight: 1,
    targets: (world) => processesThat(world, ({ inTurn }) => inTurn),
    tell: ({ by }) => `${by} prints its result, and does not exit`,
    make: (world, { by }) => agentOf(world, by).host.answered(),
  },
  passInspection: verdict(5, "fits its schema", { value: {} }),
  failInspection: verdict(4, "does not fit its schema", { flaw: "it is wrong" }),
  breakAdapter: {
    weight: 1.5,
    targets: (world) => children(world, "alive"),
    details: (pick) => ({ throwsIn: pick(BREAKABLE_METHODS) }),
    tell: ({ on, throwsIn }) => `the adapter of child number ${on} will throw in ${throwsIn}`,
    make: ({ core }, { on, throwsIn }) => (core.agents[Number(on) - 1]!.throwsIn = throwsIn as BreakableMethod),
  },
  breakNextAdapter: {
    weight: 0.4,
    targets: ({ core }) => (core.breaksNextChild ? [] : [{}]),
    tell: () => "the adapter of the next child will throw as it starts",
    make: ({ core }) => (core.breaksNextChild = true),
  },
  proceed: {
    weight: 7,
    targets: (world) => children(world, "pending"),
    tell: ({ on }) => `the slow child number ${on} does what it was told`,
    make: ({ core }, { on }) => core.agents[Number(on) - 1]!.pending.shift()!(),
  },
  die: {
    weight: 2,
    targets: (world) => children(world, "alive"),
    tell: ({ on }) => `child number ${on} dies`,
    make: ({ core }, { on }) => core.agents[Number(on) - 1]!.die(),
  },
};
