import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PORTS_EACH = 10;
/** Above most that servers choose, and below those that a system hands out by itself. */
const [LOWEST, END] = [20_000, 32_760];
/** MongoDB's, and that of the sandbox's proxy. */
const AVOIDED = [27_010, 31_280];

/** The first of ten ports for a checkout, or undefined if none is free. A claim lapses when its checkout is gone. */
export function claimPorts(state: string, checkout: string): number | undefined {
  const folder = join(state, "ports");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const count = (END - LOWEST) / PORTS_EACH;
  // Other users' daemons keep claims of their own, so all should not begin at the same port.
  const first = randomInt(count);
  for (let step = 0; step < count; step++) {
    const port = LOWEST + ((first + step) % count) * PORTS_EACH;
    const claim = join(folder, String(port));
    if (AVOIDED.includes(port) || (existsSync(claim) && existsSync(readFileSync(claim, "utf8")))) continue;
    writeFileSync(claim, checkout);
    return port;
  }
  return undefined;
}
