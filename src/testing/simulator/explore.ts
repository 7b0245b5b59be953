import type { Move } from "./move.ts";
import { MOVE_KINDS, type Played, play, replaying, shrink } from "./story.ts";
import type { World } from "./world.ts";

const ROOT: Move = { do: "run", as: "A", agent: "plain", approve: "ask" };
const CHILDREN = ["B", "C"];
const FAULTS = ["cancel", "close", "fail", "die", "tick", "crash"];

/** Every move in a tree of one root, two children and one approval, with at most this many faults. */
function movesAfter(story: readonly Move[], world: World, faults: number): Move[] {
  const made = (...kinds: string[]): number => story.filter((move) => kinds.includes(move.do)).length;
  const all = (kind: string, details = {}): Move[] =>
    MOVE_KINDS[kind]!.targets(world).map((target) => ({ do: kind, ...target, ...details }));
  const child = CHILDREN[made("delegate")];
  const working = new Set(all("finish").map(({ by }) => by));
  return [
    ...(child ? all("delegate", { ...ROOT, do: "delegate", as: child }).filter(({ by }) => by!.startsWith("A")) : []),
    ...(made("ask") === 0 ? all("ask", { as: "q" }).filter(({ by }) => working.has(by)) : []),
    ...["allow", "deny", "finish", "inquire"].flatMap((kind) => all(kind)),
    ...all("collect").filter(({ on }) => world.model.jobs.get(on!)!.delivered === false),
    ...(made(...FAULTS) < faults ? FAULTS.flatMap((kind) => all(kind)) : []),
  ];
}

/** Equal for stories that have come to the same place, in the core's machines, its journal and the world's knowledge. */
function placeOf({ core, model }: World, story: readonly Move[]): string {
  const { jobs, conversations } = core.supervisor;
  const actors = [
    ...jobs.values(),
    ...conversations.values().flatMap((conversation) => [conversation, conversation.child]),
  ];
  const place = JSON.stringify([
    actors.map(({ actor: { snapshot } }) => [snapshot.value, snapshot.context]),
    model.stored.map(({ name, row, delivered, mustStop }) => [
      name,
      row.status,
      row.settled,
      row.collected,
      row.cut,
      delivered,
      mustStop,
    ]),
    model.requests.map(({ answerers, heard }) => (heard ? "answered" : answerers[0]!.name)),
    core.agents.flatMap(({ job, alive, inTurn }) => (alive ? [[job?.name, inTurn]] : [])),
    [
      core.clock.now(),
      story.filter((move) => FAULTS.includes(move.do)).length,
      story.filter((move) => move.do === "delegate").length,
    ],
  ]);
  return place.replace(/job-[\da-f]{16}/g, (id) => model.byId(id)!.name);
}

export interface Exploration {
  readonly places: number;
  readonly stories: number;
  readonly failing: Played | undefined;
}

/** Tries every move from every place that a small tree can reach, and plays each place out to its end. */
export async function explore(faults: number): Promise<Exploration> {
  const seen = new Set<string>();
  const stories: Move[][] = [[ROOT]];
  for (const story of stories) {
    const replay = replaying(story);
    let isNew = false;
    const next = (world: World): Move | undefined => {
      const move = replay(world);
      if (move) return move;
      isNew = seen.size < seen.add(placeOf(world, story)).size;
      if (isNew) stories.push(...movesAfter(story, world, faults).map((further) => [...story, further]));
      return undefined;
    };
    const outcome = await play(next, { toTheEnd: () => isNew });
    if (outcome.breach) return { places: seen.size, stories: stories.length, failing: await shrink(outcome) };
  }
  return { places: seen.size, stories: stories.length, failing: undefined };
}
