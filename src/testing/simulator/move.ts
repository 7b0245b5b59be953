import type { ApproveMode } from "../../../machines/domain/approval.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { BreakableMethod, FakeAgent, Behaviour } from "./fake-agent.ts";
import type { RemoteAgent } from "./fake-host.ts";
import type { Habit } from "./fake-workplaces.ts";
import type { World } from "./world.ts";

/** One line of a story. It names jobs, not indexes, so it keeps its meaning when others are taken out. */
export interface Move {
  readonly do: string;
  readonly on?: string;
  /** The job whose agent acts, or a client's name. */
  readonly by?: string;
  /** The name of the job or question that it makes. */
  readonly as?: string;
  readonly agent?: Behaviour | RemoteAgent;
  readonly approve?: ApproveMode;
  readonly budget?: number;
  readonly close?: boolean;
  /** The reply must fit a schema. */
  readonly schema?: boolean;
  /** The job has a check, and so many turns to pass it. */
  readonly rounds?: number;
  readonly habit?: Habit;
  readonly allowsTests?: boolean;
  /** Its worktree is reviewed, at most so often. */
  readonly reviews?: number;
  readonly worktree?: boolean;
  /** Its worktree is to be applied as it ends. */
  readonly apply?: boolean;
  readonly onLimit?: "wait" | Behaviour;
  /** In milliseconds, if the agent says when its usage limit ends. */
  readonly resetsIn?: number;
  /** Where a defect lies: in a phase of the request, or in a method of the adapter. */
  readonly throwsIn?: "resolve" | "apply" | "load" | BreakableMethod;
  readonly hours?: number;
  readonly parting?: Parting;
  /** For a crash: in how many steps from now, and whether after that step's commit. */
  readonly steps?: number;
  readonly committed?: boolean;
}

export type Pick = <Item>(items: readonly Item[]) => Item;

export interface MoveKind {
  /** How often a random story makes such a move, when it can. */
  readonly weight: number;
  /** Who could make it now, and on what. */
  targets(world: World): readonly { readonly on?: string; readonly by?: string }[];
  details?(pick: Pick): Partial<Move>;
  tell(move: Move): string;
  make(world: World, move: Move): unknown;
}

/** The live child that was last given this job's prompt. */
export function agentOf({ core }: World, name: string | undefined): FakeAgent {
  return core.agents.find(({ job, alive }) => alive && job?.name === name)!;
}

export function agentsThat({ core }: World, fits: (agent: FakeAgent) => boolean): { readonly by: string }[] {
  return core.agents.flatMap((agent) => (agent.alive && agent.job && fits(agent) ? { by: agent.job.name } : []));
}

/** Those with a process, and so a token and an adapter, of their own. */
export function processesThat(world: World, fits: (agent: FakeAgent) => boolean): { readonly by: string }[] {
  return agentsThat(world, (agent) => !agent.isSubagent && fits(agent));
}
