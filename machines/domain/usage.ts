import type { Money } from "./money.ts";

/** Null is unknown, which is not zero. */
export interface Usage {
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  /** One amount per currency. */
  readonly cost: readonly Money[] | null;
}

/** In tokens. */
export interface ContextWindow {
  readonly used: number;
  readonly size: number;
}
