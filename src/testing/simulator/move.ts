import type { ApproveMode } from "../../../machines/domain/approval.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { FakeAgent, Temperament } from "./fake-agent.ts";
import type { World } from "./world.ts";

/** One line of a story. It names jobs, not indexes, so it keeps its meaning when others are taken out. */
export interface Move {
  readonly do: string;
  readonly on?: string;
  /** The job whose agent acts, or a client's name. */
  readonly by?: string;
  /** The name of the job or question that it makes. */
  readonly as?: string;
  readonly agent?: Temperament;
  readonly approve?: ApproveMode;
  readonly budget?: number;
  readonly close?: boolean;
  readonly parting?: Parting;
  /** For a crash: in how many steps from now, and whether after that step's commit. */
  readonly steps?: number;
  readonly committed?: boolean;
}

export type Pick = <Item>(items: readonly Item[]) => Item;

export interface Kind {
  /** How often a random story makes such a move, when it can. */
  readonly weight: number;
  /** Who could make it now, and on what. */
  targets(world: World): readonly { readonly on?: string; readonly by?: string }[];
  details?(pick: Pick): Partial<Move>;
  tell(move: Move): string;
  make(world: World, move: Move): unknown;
}

/** The live child that was last given this job's prompt. */
export function servant({ stage }: World, name: string | undefined): FakeAgent {
  return stage.puppets.find(({ task, alive }) => alive && task?.name === name)!;
}

export function servants({ stage }: World, fits: (puppet: FakeAgent) => boolean): { readonly by: string }[] {
  return stage.puppets.flatMap((puppet) =>
    puppet.alive && puppet.task && fits(puppet) ? { by: puppet.task.name } : [],
  );
}
