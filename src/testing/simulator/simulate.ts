import type { Move, Pick } from "./move.ts";
import type { Breach } from "./oracle.ts";
import { playRandomPlan, shrinkPlan, toldPlan } from "./plans/plan-story.ts";
import { MOVE_KINDS, play, type Played, shrink, told } from "./story.ts";

const MOVES = { fewest: 8, most: 48 };

/** Every so many seeds also have the story of a plan, which is longer. */
export const SEEDS_PER_PLAN = 5;

/** What a move makes is named by its kind: a request or a question, words, a task, or else a job. */
const LETTERS = [
  [/^(ask|putQuestion)/, "q"],
  [/^say/, "w"],
  [/^startTask/, "t"],
] as const;

export interface Violation extends Breach {
  readonly seed: number;
  /** The shortest that was found to break the same promise. */
  readonly story: readonly string[];
}

export interface Simulation {
  readonly runs: number;
  readonly steps: number;
  readonly violations: readonly Violation[];
}

/** A counter through an integer hash, so that neighbouring seeds have nothing in common. */
export function randomFrom(seed: number): () => number {
  const mix = (value: number): number => {
    for (const odd of [0x7feb352d, 0x846ca68b]) value = Math.imul(value ^ (value >>> 16), odd);
    return (value ^ (value >>> 16)) >>> 0;
  };
  let counter = mix(mix(seed) + Math.floor(seed / 2 ** 32));
  return () => mix(counter++) / 2 ** 32;
}

/** The story of one seed. Each leaves some kinds of move out, which lets the others reach further. */
export function playRandomStory(seed: number): Promise<Played> {
  const random = randomFrom(seed);
  const pick: Pick = (items) => items[Math.floor(random() * items.length)]!;
  const length = MOVES.fewest + random() * (MOVES.most - MOVES.fewest);
  const kinds = Object.entries(MOVE_KINDS).filter(([name]) => name === "run" || name === "delegate" || random() < 0.7);
  let made = 0;
  return play((world): Move | undefined => {
    const idle = !world.model.stored.some(({ open }) => open);
    const possible = kinds.flatMap(([name, kind]) => {
      const targets = kind.targets(world);
      return targets.length === 0
        ? []
        : { name, kind, targets, weight: kind.weight * (idle && /run|send/.test(name) ? 20 : 1) };
    });
    let lot = random() * possible.reduce((sum, { weight }) => sum + weight, 0);
    const chosen = possible.find(({ weight }) => (lot -= weight) < 0);
    if (!chosen || made >= length) return undefined;
    const letter = LETTERS.find(([names]) => names.test(chosen.name))?.[1] ?? "J";
    return { do: chosen.name, as: `${letter}${++made}`, ...pick(chosen.targets), ...chosen.kind.details?.(pick) };
  });
}

export interface SimulateOptions {
  readonly seed: number;
  readonly runs: number;
  readonly signal?: AbortSignal;
  readonly onRun?: (runs: number) => void;
}

/** Run i has the seed `seed + i`. It stops at the first violation, since one fault tends to show in many runs. */
export async function simulate({ seed: first, runs: wanted, signal, onRun }: SimulateOptions): Promise<Simulation> {
  let [runs, steps] = [0, 0];
  while (runs < wanted && !signal?.aborted) {
    const seed = first + runs++;
    const outcome = await playRandomStory(seed);
    steps += outcome.story.length;
    onRun?.(runs);
    if (outcome.breach) {
      const { story, breach } = await shrink(outcome);
      return { runs, steps, violations: [{ seed, ...breach!, story: told(story) }] };
    }
    const ofPlan = seed % SEEDS_PER_PLAN === 0 ? await playRandomPlan(randomFrom(seed)) : undefined;
    steps += ofPlan?.story.length ?? 0;
    if (!ofPlan?.breach) continue;
    const shortest = await shrinkPlan(ofPlan);
    return { runs, steps, violations: [{ seed, ...shortest.breach!, story: toldPlan(shortest) }] };
  }
  return { runs, steps, violations: [] };
}
