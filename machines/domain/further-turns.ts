import type { ContentBlock } from "./content.ts";
import type { Outcome } from "./outcome.ts";

/** Why a job may give its agent a turn of its own accord, and how many times. A verdict counts its own, and time bounds the limits. */
export const FURTHER_TURNS = { repair: 1, refusal: 50, unanswered: 1, limit: Infinity, verdict: Infinity } as const;
export type FurtherTurnReason = keyof typeof FURTHER_TURNS;

/** What an inspection asks for when a turn has not finished the job. */
export interface FurtherTurn {
  readonly reason: FurtherTurnReason;
  readonly prompt: readonly ContentBlock[];
  /** Tells the user why the job goes on. */
  readonly notice: string;
  /** How the job ends if the turns for this reason are used up. */
  readonly otherwise: Outcome;
  /** Another turn would be in vain, so the job ends as if they were. */
  readonly futile?: boolean;
}
