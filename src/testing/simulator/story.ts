import { AGENT_MOVES } from "./agent-moves.ts";
import { ASKING_MOVES } from "./asking-moves.ts";
import { LIMIT_MOVES } from "./limit-moves.ts";
import { MODE_MOVES } from "./mode-moves.ts";
import type { MoveKind, Move } from "./move.ts";
import type { Breach } from "./oracle.ts";
import { OWN_WORK_MOVES } from "./own-work-moves.ts";
import { REMOTE_MOVES } from "./remote-moves.ts";
import { REQUEST_MOVES } from "./request-moves.ts";
import { WORKPLACE_MOVES } from "./workplace-moves.ts";
import { World } from "./world.ts";

const always = (): object[] => [{}];

export const MOVE_KINDS: Readonly<Record<string, MoveKind>> = {
  ...REQUEST_MOVES,
  ...AGENT_MOVES,
  ...ASKING_MOVES,
  ...OWN_WORK_MOVES,
  ...REMOTE_MOVES,
  ...WORKPLACE_MOVES,
  ...LIMIT_MOVES,
  ...MODE_MOVES,
  tick: { weight: 6, targets: always, tell: () => "the next timer fires", make: (world) => world.pass() },
  wait: { weight: 2, targets: always, tell: () => "up to 7 seconds pass", make: (world) => world.pass(7000) },
  moveWallClock: {
    weight: 0.7,
    targets: always,
    details: (pick) => ({ hours: pick([2, -2]) }),
    tell: ({ hours }) => `the wall clock jumps by ${hours} hours`,
    make: ({ core }, { hours = 0 }) => (core.wallClockOffset += hours * 3_600_000),
  },
  crash: {
    weight: 1,
    targets: always,
    details: (pick) => ({ steps: pick([0, 1, 1, 2, 3]), committed: pick([false, true]) }),
    tell: ({ steps = 0, committed }) =>
      steps === 0
        ? "the supervisor is killed"
        : `the supervisor will be killed just ${committed ? "after" : "before"} commit ${steps} from now`,
    make: ({ core }, { steps = 0, committed = false }) =>
      steps === 0 ? core.crash() : (core.journal.plannedCrash = { steps, committed }),
  },
  restart: {
    weight: 0.5,
    targets: always,
    tell: () => "the supervisor is asked to restart",
    make: ({ core }) => core.shutDown(),
  },
};

export interface Played {
  /** The moves that were made. */
  readonly story: readonly Move[];
  readonly breach: Breach | undefined;
}

/** Makes the moves that `next` gives, and then lets everything run out. It stops at the first breach. */
export async function play(
  next: (world: World) => Move | undefined,
  { toTheEnd = (): boolean => true } = {},
): Promise<Played> {
  const world = new World();
  const { breaches } = world.oracle;
  const story: Move[] = [];
  try {
    for (let move; breaches.length === 0 && (move = next(world));) {
      const [kind, made] = [MOVE_KINDS[move.do]!, move];
      story.push(made);
      await world.step(() => kind.make(world, made));
    }
    if (breaches.length === 0 && toTheEnd()) await world.playOut();
    return { story, breach: breaches[0] };
  } finally {
    await world.core.close();
  }
}

/** Returns the story's next move that can be made, each time that it is called. */
export function replaying(story: readonly Move[]): (world: World) => Move | undefined {
  const moves = story.values();
  return (world) => {
    for (let step = moves.next(); !step.done; step = moves.next()) {
      const { on, by, do: kind } = step.value;
      if (MOVE_KINDS[kind]!.targets(world).some((target) => target.on === on && target.by === by)) return step.value;
    }
    return undefined;
  };
}

/** Takes moves and details out for as long as the same promise is broken. */
export async function shrink(failing: Played): Promise<Played> {
  const { story, breach } = failing;
  const simpler = story.flatMap((move, index) => {
    const plain = {
      ...move,
      ...(move.agent && { agent: "plain" as const, approve: "ask" as const }),
      budget: undefined,
      close: undefined,
      schema: undefined,
      rounds: undefined,
      reviews: undefined,
      worktree: undefined,
    };
    const plainer =
      MOVE_KINDS[move.do]!.tell(plain) === MOVE_KINDS[move.do]!.tell(move) ? [] : [story.with(index, plain)];
    return [story.toSpliced(index, 1), ...plainer];
  });
  for (const candidate of simpler.reverse()) {
    const outcome = await play(replaying(candidate));
    if (outcome.breach?.promise === breach!.promise) return shrink(outcome);
  }
  return failing;
}

export function told(story: readonly Move[]): string[] {
  return story.map((move) => MOVE_KINDS[move.do]!.tell(move));
}
