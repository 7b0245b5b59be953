import { realpathSync, statSync } from "node:fs";
import { AgentctlError } from "../../../machines/domain/failure.ts";

export function realDirectory(path: string): string {
  try {
    if (statSync(path).isDirectory()) return realpathSync.native(path);
  } catch {
    // Missing, or out of reach: the same advice serves.
  }
  const shown = path.length > 500 ? `${path.slice(0, 500)}…` : path;
  throw new AgentctlError("usage.invalid", `${shown} is not a directory that an agent could work in. Check the path.`);
}
