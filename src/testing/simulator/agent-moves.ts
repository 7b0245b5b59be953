import { failed } from "../../../machines/domain/outcome.ts";
import type { Question } from "./ledger.ts";
import { type Kind, servant, servants } from "./move.ts";
import type { World } from "./world.ts";

const working = (world: World) => servants(world, ({ inTurn }) => inTurn);

/** A child with no prompt yet has no job to be known by, so these go by its place in the order of starts. */
function children({ stage }: World, fits: "alive" | "pending"): { readonly on: string }[] {
  return stage.puppets.flatMap((puppet, index) =>
    (fits === "alive" ? puppet.alive : puppet.pending.length > 0) ? { on: String(index + 1) } : [],
  );
}

function ask(world: World, by: string, name: string): void {
  const puppet = servant(world, by);
  const question: Question = { name, task: puppet.task!, withdrawal: new AbortController() };
  const request = { kind: "execute", title: name, command: name, paths: [], input: null, content: [] } as const;
  world.ledger.questions.push(question);
  // A child that dies no longer waits.
  void puppet.died.then(() => (question.heard ??= "nothing"));
  void puppet.launch.host.ask(request, question.withdrawal.signal).then((answer) => {
    question.heard = answer;
    world.oracle.answered(question);
  });
}

/** What an agent does by itself. */
export const AGENT_MOVES: Readonly<Record<string, Kind>> = {
  say: {
    weight: 3,
    targets: working,
    tell: ({ by, as }) => `${by} says "${as}"`,
    async make(world, { by, as }) {
      const { stage } = world;
      const [puppet, life] = [servant(world, by), stage.lives];
      puppet.lastHeard = stage.clock.now();
      puppet.launch.host.update({ type: "message", messageId: "m", text: as! });
      await stage.settle();
      const stored = [...stage.journal.events.messagesOf(puppet.task!.row!.id)].some(({ text }) => text === as);
      // Words that a crash overtook may be lost, and no others.
      if (stored || life === stage.lives) puppet.task!.said += as;
    },
  },
  spend: {
    weight: 2,
    targets: working,
    tell: ({ by }) => `${by} spends a dollar`,
    make(world, { by }) {
      const { task, launch } = servant(world, by);
      const { root, row } = task!;
      const cost = [{ amount: String(task!.spent + 1), currency: "USD" }];
      launch.host.usage({ cost });
      if (world.stage.journal.jobs.get(row!.id)!.usage.cost?.[0]?.amount === cost[0]!.amount) task!.spent++;
      const total = world.ledger.stored.reduce((sum, other) => sum + (other.root === root ? other.spent : 0), 0);
      if (total > (root.budget ?? Infinity)) root.doom ??= `${root.name} was over its budget`;
    },
  },
  ask: {
    weight: 5,
    targets: (world) => servants(world, () => true),
    tell: ({ by, as }) => `${by} asks to run ${as}`,
    make: (world, { by, as }) => ask(world, by!, as!),
  },
  withdraw: {
    weight: 1,
    targets: ({ ledger }) => ledger.questions.flatMap(({ name, heard }) => (heard ? [] : { on: name })),
    tell: ({ on }) => `the request to run ${on} is withdrawn`,
    make: ({ ledger }, { on }) => ledger.questions.find(({ name }) => name === on)!.withdrawal.abort(),
  },
  finish: {
    weight: 9,
    targets: working,
    tell: ({ by }) => `${by} ends its turn`,
    make: (world, { by }) => world.finish(servant(world, by)),
  },
  fail: {
    weight: 1,
    targets: working,
    tell: ({ by }) => `${by} fails`,
    make: (world, { by }) => servant(world, by).finish(failed({ code: "agent.failed", message: "It failed." })),
  },
  linger: {
    weight: 1,
    targets: working,
    tell: ({ by }) => `${by} prints its result, and does not exit`,
    make: (world, { by }) => servant(world, by).launch.host.answered(),
  },
  proceed: {
    weight: 7,
    targets: (world) => children(world, "pending"),
    tell: ({ on }) => `the slow child number ${on} does what it was told`,
    make: ({ stage }, { on }) => stage.puppets[Number(on) - 1]!.pending.shift()!(),
  },
  die: {
    weight: 2,
    targets: (world) => children(world, "alive"),
    tell: ({ on }) => `child number ${on} dies`,
    make: ({ stage }, { on }) => stage.puppets[Number(on) - 1]!.die(),
  },
};
