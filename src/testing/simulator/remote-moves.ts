import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { HostedJob } from "./fake-host.ts";
import type { MoveKind } from "./move.ts";
import { LIMITS } from "./simulated-core.ts";
import { COMPLETED, type World } from "./world.ts";

const hostedJob = ({ core, model }: World, name: string | undefined): HostedJob =>
  core.host.jobs.get(model.jobs.get(name!)!.row!.id)!;

function hostedJobsThat({ core, model }: World, fits: (hosted: HostedJob) => boolean): { readonly by: string }[] {
  return [...core.host.jobs].flatMap(([id, hosted]) =>
    !hosted.outcome && fits(hosted) ? { by: model.byId(id)!.name } : [],
  );
}

const running = (world: World) => hostedJobsThat(world, ({ placed }) => placed);

const ending = (weight: number, verb: string, outcome: Outcome): MoveKind => ({
  weight,
  targets: running,
  tell: ({ by }) => `${by} ${verb} on its host`,
  make: (world, { by }) => world.endOnHost(world.model.jobs.get(by!)!, outcome),
});

const cutOff = (weight: number, text: string, ourFault: boolean): MoveKind => ({
  weight,
  targets: ({ core }) => (core.host.reachable ? [{}] : []),
  tell: () => text,
  make: ({ core: { host } }) => host.change(() => Object.assign(host, { reachable: false, ourFault })),
});

/** What another machine, and the network between, does by itself. */
export const REMOTE_MOVES: Readonly<Record<string, MoveKind>> = {
  place: {
    weight: 6,
    targets: (world) => hostedJobsThat(world, ({ placed }) => !placed),
    tell: ({ by }) => `a worker takes ${by}`,
    make: (world, { by }) => world.core.host.change(() => (hostedJob(world, by).placed = true)),
  },
  sayOnHost: {
    weight: 3,
    targets: running,
    tell: ({ by, as }) => `${by} says "${as}" on its host`,
    make: (world, { by, as }) => world.core.host.change(() => hostedJob(world, by).words.push(as!)),
  },
  finishOnHost: ending(5, "ends its turn", COMPLETED),
  failOnHost: ending(1, "fails", failed({ code: "agent.failed", message: "It failed." })),
  disconnect: cutOff(1.5, "the host goes out of reach", false),
  misconfigure: cutOff(0.5, "the host's entry in the config gets a typo", true),
  reconnect: {
    weight: 2,
    targets: ({ core }) => (core.host.reachable ? [] : [{}]),
    tell: () => "the host can be reached again",
    make: ({ core: { host } }) => (host.reachable = true),
  },
  // Each retry is a timer, so single ticks seldom add up to a job's timeout.
  longOutage: {
    weight: 1.5,
    targets: (world) => (world.core.host.reachable || running(world).length === 0 ? [] : [{}]),
    tell: () => "the host stays out of reach for longer than a job may run",
    async make(world) {
      const { clock } = world.core;
      for (let [end, more] = [clock.now() + LIMITS.timeout + 10_000, true]; more && clock.now() < end;)
        await world.step(() => (more = world.pass()));
    },
  },
  loseAnswer: {
    weight: 0.7,
    targets: ({ core }) => (core.host.losesNextAnswer ? [] : [{}]),
    tell: () => "the host's next acknowledgement will be lost",
    make: ({ core }) => (core.host.losesNextAnswer = true),
  },
};
