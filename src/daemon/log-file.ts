import { join } from "node:path";
import type { Home } from "../home.ts";

export function logFile({ state }: Home): string {
  return join(state, "daemon.log");
}
