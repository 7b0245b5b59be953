import type { AgentInfo } from "./records.ts";

/** What an approval mode is worth for this agent, in words. */
export function governanceOf({ asks, madeToAsk, protocol }: AgentInfo): string {
  if (protocol === "remote" || protocol === "temporal") return "the mode goes with each job, for its host to enforce";
  if (madeToAsk) return "the mode governs it";
  return asks ? "only what it asks about is governed, and agentctl does not make it ask" : "no mode governs it";
}
