import { APPROVE_MODES, type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import type { ModelJob } from "./model.ts";
import type { MoveKind } from "./move.ts";
import { jobsThat } from "./request-moves.ts";
import type { World } from "./world.ts";

const hasGrant = ({ model }: World, { root }: ModelJob): boolean =>
  model.grants.some(({ conversation }) => conversation === root.row!.conversation);

function changeMode(world: World, on: string, approve: ApproveMode): void {
  const { model, core } = world;
  const id = model.jobs.get(on)!.row!.conversation;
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
  for (const job of model.stored) if (!job.open && job.row.conversation === id) job.laterMode = approve;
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
    make: (world, { on, approve = "ask" }) => changeMode(world, on!, approve),
  },
  // Only a grant under `edits` can be too loose for a mode that heeds grants, and chance alone seldom tells that story.
  tightenAfterGrant: {
    weight: 16,
    targets: (world) => jobsThat(world, (job) => job.open && job.mode === "edits" && hasGrant(world, job)),
    tell: ({ on }) => `the user changes the conversation of ${on} to "ask", after a grant`,
    make: (world, { on }) => changeMode(world, on!, "ask"),
  },
};
