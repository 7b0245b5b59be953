import { AGENT_MOVES } from "./agent-moves.ts";
import { OBJECTION } from "./fake-threads.ts";
import type { RunningAct, RunningPhase } from "./fake-workplaces.ts";
import { agentOf, agentsThat, type MoveKind } from "./move.ts";
import { jobsThat } from "./request-moves.ts";
import type { World } from "./world.ts";

const nameOf = ({ model }: World, { job, phase }: RunningPhase): string => `the ${phase} of ${model.byId(job)!.name}`;

const named = (world: World, name: string | undefined): RunningPhase =>
  [...world.core.workplaces.running].find((phase) => nameOf(world, phase) === name)!;

const ending = (weight: number, succeeds: boolean): MoveKind => ({
  weight,
  targets: (world) => [...world.core.workplaces.running].map((phase) => ({ on: nameOf(world, phase) })),
  tell: ({ on }) => `${on} ${succeeds ? "ends" : "fails"}`,
  make: (world, { on }) => named(world, on).end(succeeds),
});

const nameOfAct = ({ act, workspace }: RunningAct): string => `the ${act} of ${workspace.conversation}`;

const endingAct = (weight: number, succeeds: boolean): MoveKind => ({
  weight,
  targets: ({ core }) => [...core.workplaces.acts].map((act) => ({ on: nameOfAct(act) })),
  tell: ({ on }) => `${on} ${succeeds ? "ends" : "fails"}`,
  make: ({ core }, { on }) => [...core.workplaces.acts].find((act) => nameOfAct(act) === on)!.end(succeeds),
});

const asking = (weight: number, method: "apply" | "discard"): MoveKind => ({
  weight,
  targets: (world) => jobsThat(world, ({ row }) => world.core.journal.workspaces.of(row!.conversation) !== undefined),
  tell: ({ on }) => `the user asks to ${method} the worktree of ${on}`,
  make: (world, { on }) =>
    world.request(() => world.core.client().call(method, { id: world.model.jobs.get(on!)!.row!.conversation })),
});

/** What becomes of a set-up, a check, a review, a record and a worktree. */
export const WORKPLACE_MOVES: Readonly<Record<string, MoveKind>> = {
  endPhase: ending(9, true),
  failPhase: ending(4, false),
  apply: asking(3, "apply"),
  discard: asking(1, "discard"),
  endAct: endingAct(3, true),
  failAct: endingAct(1, false),
  lackProgram: {
    weight: 1,
    targets: (world) =>
      [...world.core.workplaces.running].flatMap((phase) =>
        phase.phase === "check" ? { on: nameOf(world, phase) } : [],
      ),
    tell: ({ on }) => `${on} cannot start`,
    make: (world, { on }) => Object.assign(named(world, on), { cannotStart: true }).end(false),
  },
  block: {
    weight: 12,
    targets: (world) => agentsThat(world, ({ inTurn, job }) => inTurn && job!.row!.settings.reviews !== undefined),
    tell: ({ by }) => `${by} blocks the work`,
    async make(world, move) {
      const agent = agentOf(world, move.by);
      await AGENT_MOVES.say!.make(world, { ...move, as: OBJECTION });
      if (agent.alive && agent.inTurn) world.finish(agent);
    },
  },
  slowDown: {
    weight: 1,
    targets: ({ core }) => (core.workplaces.slow ? [] : [{}]),
    tell: () => "records become slow, and commands slow to die",
    make: ({ core }) => (core.workplaces.slow = true),
  },
};
