import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";

const LONGEST_PAUSE = 500;

/**
 * A look that starts the CLI takes the CPU from the very work that it waits for. So the longer a poll has waited, the
 * longer it pauses, up to three times what its last look took. A look at memory or a file is repeated as often as ever.
 */
function backingOff(look) {
  let [began, pause] = [undefined, 0];
  return async function (...args) {
    if (pause >= 10) await setTimeout(pause);
    const before = performance.now();
    began ??= before;
    try {
      return await look.apply(this, args);
    } finally {
      pause = Math.min(3 * (performance.now() - before), (before - began) / 3, LONGEST_PAUSE);
    }
  };
}

// This runs again for each file of a worker.
const poll = (expect.steadyPoll ??= expect.poll);
expect.poll = (look, options) => poll(backingOff(look), options);
