import type { Environment } from "../process/which.ts";

/** SCV counts delegation in this variable. We read it and pass it on, so that a chain through both keeps one count. */
export const DEPTH_VARIABLE = "SCV_DELEGATION_DEPTH";

export function inheritedDepth(env: Environment): number {
  const text = env[DEPTH_VARIABLE]?.trim() ?? "";
  return /^\+?\d{1,9}$/.test(text) ? Number(text) : 0;
}
