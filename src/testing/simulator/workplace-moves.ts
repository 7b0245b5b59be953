import type { RunningPhase } from "./fake-workplaces.ts";
import type { MoveKind } from "./move.ts";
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

/** What becomes of a set-up, a check and a record. */
export const WORKPLACE_MOVES: Readonly<Record<string, MoveKind>> = {
  endPhase: ending(9, true),
  failPhase: ending(4, false),
  lackProgram: {
    weight: 1,
    targets: (world) =>
      [...world.core.workplaces.running].flatMap((phase) =>
        phase.phase === "check" ? { on: nameOf(world, phase) } : [],
      ),
    tell: ({ on }) => `${on} cannot start`,
    make: (world, { on }) => Object.assign(named(world, on), { cannotStart: true }).end(false),
  },
  slowDown: {
    weight: 1,
    targets: ({ core }) => (core.workplaces.slow ? [] : [{}]),
    tell: () => "records become slow, and commands slow to die",
    make: ({ core }) => (core.workplaces.slow = true),
  },
};
