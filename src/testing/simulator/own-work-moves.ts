import type { FakeAgent } from "./fake-agent.ts";
import { ModelJob } from "./model.ts";
import { agentOf, agentsThat, type MoveKind, processesThat } from "./move.ts";
import type { World } from "./world.ts";

const betweenTurns = (world: World) => processesThat(world, ({ inTurn, ownWork }) => !inTurn && !ownWork.inOwnTurn);

function tellOfTasks({ model }: World, agent: FakeAgent): void {
  const tasks = model.runningTasks.filter((task) => task.agent === agent);
  agent.ownWork.setTasks(
    tasks.map(({ name }) => ({ id: name, title: name })),
    { wakes: true },
  );
}

function startSubagent(world: World, by: string, name: string): void {
  const { core, model, oracle } = world;
  const parent = agentOf(world, by);
  const job = new ModelJob(name, parent.job, parent.job!.mode, {});
  // An agent hears of its subagent's result by itself.
  job.delivered = true;
  model.jobs.set(name, job);
  const subagent = core.startSubagent(parent);
  const offer = subagent.offer(name, () => {
    world.read();
    subagent.job = job;
    oracle.begun(job);
  });
  world.request(() =>
    parent.host.subagent(offer).catch((error: unknown) => {
      offer.cancel();
      throw error;
    }),
  );
}

/** What an agent sets in motion inside its own process. */
export const OWN_WORK_MOVES: Readonly<Record<string, MoveKind>> = {
  startTask: {
    weight: 4,
    targets: (world) => processesThat(world, ({ inTurn }) => inTurn),
    tell: ({ by, as }) => `${by} starts ${as} in the background`,
    make(world, { by, as }) {
      const agent = agentOf(world, by);
      const [turn, owner] = [agent.job!, agent.job!.continued];
      owner.hasHadOwnWork = true;
      world.model.tasks.push({ name: as!, agent, turn, owner: owner.mustStop ? undefined : owner, ended: false });
      tellOfTasks(world, agent);
    },
  },
  endTask: {
    weight: 2,
    targets: ({ model }) => model.runningTasks.map(({ name }) => ({ on: name })),
    tell: ({ on }) => `${on} ends in the background`,
    make(world, { on }) {
      const task = world.model.tasks.find(({ name }) => name === on)!;
      task.ended = true;
      tellOfTasks(world, task.agent);
    },
  },
  wake: {
    weight: 2.5,
    targets: betweenTurns,
    tell: ({ by }) => `the agent of ${by} begins a turn by itself`,
    make(world, { by }) {
      const agent = agentOf(world, by);
      agent.job!.continued.hasHadOwnWork = true;
      agent.wake();
    },
  },
  stray: {
    weight: 1,
    targets: (world) => processesThat(world, ({ inTurn }) => !inTurn),
    tell: ({ by }) => `the agent of ${by} calls a tool with no prompt`,
    async make(world, { by, as }) {
      const agent = agentOf(world, by);
      // A task explains the call, also one of an earlier job's that has just ended.
      const hasHadTask = world.model.tasks.some((task) => task.agent === agent);
      const unexplained = !hasHadTask && !agent.job!.continued.open && !agent.job!.continued.hasHadOwnWork;
      agent.host.update({ type: "tool", toolCallId: as!, title: as!, kind: "execute", status: "pending" });
      await world.core.settle();
      if (unexplained) world.oracle.strayed(agent);
    },
  },
  startSubagent: {
    weight: 3,
    targets: (world) => agentsThat(world, ({ inTurn }) => inTurn),
    tell: ({ by, as }) => `${by} starts the subagent ${as}`,
    make: (world, { by, as }) => startSubagent(world, by!, as!),
  },
};
