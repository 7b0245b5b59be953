/** Durations are in milliseconds. */
export interface Limits {
  readonly maxDepth: number;
  readonly maxJobsPerTree: number;
  readonly maxChildren: number;
  readonly timeout: number;
  readonly maxTimeout: number;
  readonly startTimeout: number;
  readonly stallTimeout: number;
  readonly approvalTimeout: number;
  /** For how long a job waits for what its agent has left running. */
  readonly backgroundWait: number;
  readonly stopGrace: number;
  readonly idleTimeout: number;
  readonly conversationTimeout: number;
}

const MIB = 1024 * 1024;
export const MAX_BYTES = { prompt: 8 * MIB, line: 64 * MIB, config: MIB, output: 256 * MIB } as const;
