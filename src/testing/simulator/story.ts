import { AGENT_MOVES } from "./agent-moves.ts";
import type { Kind, Move } from "./move.ts";
import type { Breach } from "./oracle.ts";
import { REQUEST_MOVES } from "./request-moves.ts";
import { World } from "./world.ts";

const always = (): object[] => [{}];

export const KINDS: Readonly<Record<string, Kind>> = {
  ...REQUEST_MOVES,
  ...AGENT_MOVES,
  tick: { weight: 6, targets: always, tell: () => "the next timer fires", make: (world) => world.pass() },
  wait: { weight: 2, targets: always, tell: () => "up to 7 seconds pass", make: (world) => world.pass(7000) },
  crash: {
    weight: 1,
    targets: always,
    details: (pick) => ({ steps: pick([0, 1, 1, 2, 3]), committed: pick([false, true]) }),
    tell: ({ steps = 0, committed }) =>
      steps === 0
        ? "the supervisor is killed"
        : `the supervisor will be killed just ${committed ? "after" : "before"} commit ${steps} from now`,
    make: ({ stage }, { steps = 0, committed = false }) =>
      steps === 0 ? stage.crash() : (stage.journal.fuse = { steps, committed }),
  },
  restart: {
    weight: 0.5,
    targets: always,
    tell: () => "the supervisor is asked to restart",
    make: ({ stage }) => stage.shutDown(),
  },
};

export interface Outcome {
  /** The moves that were made. */
  readonly story: readonly Move[];
  readonly breach: Breach | undefined;
}

/** Makes the moves that `next` gives, and then lets everything run out. It stops at the first breach. */
export async function play(
  next: (world: World) => Move | undefined,
  { toTheEnd = (): boolean => true } = {},
): Promise<Outcome> {
  const world = new World();
  const { breaches } = world.oracle;
  const story: Move[] = [];
  try {
    for (let move; breaches.length === 0 && (move = next(world));) {
      const [kind, made] = [KINDS[move.do]!, move];
      story.push(made);
      await world.step(() => kind.make(world, made));
    }
    if (breaches.length === 0 && toTheEnd()) await world.playOut();
    return { story, breach: breaches[0] };
  } finally {
    await world.stage.close();
  }
}

/** Returns the story's next move that can be made, each time that it is called. */
export function reciting(story: readonly Move[]): (world: World) => Move | undefined {
  const moves = story.values();
  return (world) => {
    for (let step = moves.next(); !step.done; step = moves.next()) {
      const { on, by, do: kind } = step.value;
      if (KINDS[kind]!.targets(world).some((target) => target.on === on && target.by === by)) return step.value;
    }
    return undefined;
  };
}

/** Takes moves and details out for as long as the same promise is broken. */
export async function shrink(failing: Outcome): Promise<Outcome> {
  const { story, breach } = failing;
  const simpler = story.flatMap((move, index) => {
    const plain = {
      ...move,
      ...(move.agent && { agent: "plain" as const, approve: "ask" as const }),
      budget: undefined,
      close: undefined,
    };
    const plainer = KINDS[move.do]!.tell(plain) === KINDS[move.do]!.tell(move) ? [] : [story.with(index, plain)];
    return [story.toSpliced(index, 1), ...plainer];
  });
  for (const candidate of simpler.reverse()) {
    const outcome = await play(reciting(candidate));
    if (outcome.breach?.promise === breach!.promise) return shrink(outcome);
  }
  return failing;
}

export function told(story: readonly Move[]): string[] {
  return story.map((move) => KINDS[move.do]!.tell(move));
}
