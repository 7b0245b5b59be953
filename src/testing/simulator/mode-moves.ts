import { APPROVE_MODES, tighter } from "../../../machines/domain/approval.ts";
import type { ModelJob } from "./model.ts";
import type { Move, MoveKind } from "./move.ts";
import { jobsThat } from "./request-moves.ts";
import type { World } from "./world.ts";

function changeMode(world: World, { on, approve = "ask" }: Move): void {
  const { model, core } = world;
  const id = model.jobs.get(on!)!.row!.conversation;
  const changed = model.stored.filter((job) => job.open && job.row.conversation === id);
  const isStored = (): boolean =>
    changed.every(({ row }) => core.journal.jobs.get(row.id)!.settings.modeBounds?.chosen === approve);
  if (isStored()) return;
  world.request(() => core.client().call("update", { id, approve }));
  // The request can be refused, or meet a crash.
  if (!isStored()) return;

  const follows = (job: ModelJob): boolean => changed.some((other) => job.isUnder(other));
  for (const { hadAll, mode, above } of model.stored) {
    hadAll.own ||= mode === "all";
    hadAll.above ||= above?.mode === "all";
  }
  for (const job of changed) job.chosenMode = approve;
  // The model has a job before those below it.
  for (const job of model.stored.filter((other) => other.open && follows(other)))
    job.mode = tighter(job.chosenMode ?? "all", job.above?.mode ?? "all");
}

/** The user's change of a conversation's mode while it is at work. */
export const MODE_MOVES: Readonly<Record<string, MoveKind>> = {
  changeMode: {
    weight: 2,
    targets: (world) => jobsThat(world, ({ open }) => open),
    details: (pick) => ({ approve: pick(APPROVE_MODES) }),
    tell: ({ on, approve }) => `the user changes the conversation of ${on} to "${approve}"`,
    make: changeMode,
  },
};
