import { failed } from "../../../machines/domain/outcome.ts";
import type { Params } from "../../api/requests.ts";
import type { ModelJob } from "./model.ts";
import { agentOf, agentsThat, type Move, type MoveKind } from "./move.ts";
import { callerOf, jobsThat, ownJobs, roomForRoot } from "./request-moves.ts";
import type { World } from "./world.ts";

/** A schema names its job, so it cannot pass to another. */
const canGoOn = ({ model }: World, { row, open }: ModelJob): boolean =>
  !open && !model.stored.some((job) => job.row.conversation === row!.conversation && job.row.settings.replySchema);

function goOn(world: World, by: Move["by"], request: Partial<Params<"start">>): void {
  world.request(
    () => callerOf(world, by).call("start", { ...request, prompt: "", env: {} }),
    ({ job }) => {
      world.read();
      if (by === undefined) world.follow(world.model.byId(job.id)!.root);
    },
  );
}

/** Usage limits, and the ways in which work goes on. */
export const LIMIT_MOVES: Readonly<Record<string, MoveKind>> = {
  meetLimit: {
    weight: 3,
    targets: (world) => agentsThat(world, ({ inTurn }) => inTurn),
    details: (pick) => ({ resetsIn: pick([undefined, undefined, 45_000, 350_000, 500_000]) }),
    tell: ({ by, resetsIn }) =>
      `${by} meets a usage limit${resetsIn ? `, which ends in ${resetsIn / 1000} seconds` : ""}`,
    make(world, { by, resetsIn }) {
      const { clock, wallTime, wallClockOffset: offset } = world.core;
      const agent = agentOf(world, by);
      const resetsAt = resetsIn === undefined ? undefined : wallTime + resetsIn;
      agent.job!.limit = { metAt: clock.now(), resetsAt, offset };
      const when = resetsAt && { resetsAt: new Date(resetsAt).toISOString() };
      agent.finish(failed({ code: "agent.quota", message: "It is out of quota.", ...when }));
    },
  },
  resume: {
    weight: 2.5,
    targets: (world) => [
      ...(roomForRoot(world) ? jobsThat(world, (job) => canGoOn(world, job)) : []),
      ...ownJobs(world, (job) => canGoOn(world, job)),
    ],
    tell: ({ by = "the user", on }) => `${by} resumes ${on}`,
    make(world, { by, on }) {
      const request = { resume: world.model.jobs.get(on!)!.row!.id };
      // Twice at once, as two scripts might.
      for (const _ of [1, 2]) goOn(world, by, request);
    },
  },
  handOver: {
    weight: 0.7,
    targets: (world) => (roomForRoot(world) ? jobsThat(world, (job) => canGoOn(world, job)) : []),
    tell: ({ on }) => `the user hands the conversation of ${on} over`,
    make: (world, { on }) =>
      goOn(world, undefined, { conversation: world.model.jobs.get(on!)!.row!.conversation, to: "plain" }),
  },
};
