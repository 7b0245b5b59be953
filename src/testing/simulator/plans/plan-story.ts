import type { Breach } from "../oracle.ts";
import { movesIn, type PlanMove } from "./plan-moves.ts";
import { PlanWorld, type StoryTask } from "./plan-world.ts";

const MOVES = { fewest: 10, most: 110 };

export interface PlanSetting {
  readonly tasks: readonly StoryTask[];
  readonly parallel: number;
  readonly budget?: number;
}

export interface PlayedPlan {
  readonly setting: PlanSetting;
  readonly story: readonly string[];
  readonly breach: Breach | undefined;
}

/** Makes the moves that `choose` picks, and then lets everything run out. It stops at the first breach. */
async function playPlan(
  setting: PlanSetting,
  choose: (moves: readonly PlanMove[]) => PlanMove | undefined,
): Promise<PlayedPlan> {
  const { tasks, ...settings } = setting;
  const [world, story] = [new PlanWorld(tasks, settings), [] as string[]];
  try {
    for (let move; world.breaches.length === 0 && (move = choose(movesIn(world)));) {
      story.push(move.told);
      await world.step(move.make);
    }
    if (world.breaches.length === 0) await world.playOut();
    return { setting, story, breach: world.breaches[0] };
  } finally {
    await world.core.close();
  }
}

/** A line that cannot be made when its turn comes is left out. */
export function replayPlan(setting: PlanSetting, story: readonly string[]): Promise<PlayedPlan> {
  const left = [...story];
  return playPlan(setting, (moves) => {
    for (let line; (line = left.shift());) for (const move of moves) if (move.told === line) return move;
    return undefined;
  });
}

export function playRandomPlan(random: () => number): Promise<PlayedPlan> {
  const titles = Array.from({ length: 1 + Math.floor(random() * 5) }, (_, index) => "ABCDE"[index]!);
  const tasks = titles.map((title, index) => ({ title, after: titles.slice(0, index).filter(() => random() < 0.3) }));
  const setting = { tasks, parallel: 1 + Math.floor(random() * 3), ...(random() < 0.3 && { budget: 3 }) };
  let left = MOVES.fewest + random() * (MOVES.most - MOVES.fewest);
  return playPlan(setting, (moves) => {
    let lot = random() * moves.reduce((sum, { weight }) => sum + weight, 0);
    return left-- > 0 ? moves.find(({ weight }) => (lot -= weight) < 0) : undefined;
  });
}

/** Takes moves out for as long as the same thing goes wrong. */
export async function shrinkPlan(failing: PlayedPlan): Promise<PlayedPlan> {
  let shortest = failing;
  for (let index = failing.story.length - 1; index >= 0; index--) {
    const outcome = await replayPlan(failing.setting, shortest.story.toSpliced(index, 1));
    if (outcome.breach?.message === failing.breach!.message) shortest = outcome;
  }
  return shortest;
}

export function toldPlan({ setting: { tasks, parallel, budget }, story }: PlayedPlan): string[] {
  const list = tasks.map(({ title, after }) => (after.length > 0 ? `${title} after ${after.join(" and ")}` : title));
  return [
    `a plan has ${list.join(", ")}, and runs ${parallel} at a time${budget ? ` for ${budget} dollars` : ""}`,
    ...story,
  ];
}
