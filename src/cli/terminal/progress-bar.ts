import { formatDuration } from "../../../machines/duration.ts";
import type { Output } from "../output.ts";

const WIDTH = 30;
const REDRAW = 100;

/** On the last line of a terminal, and nowhere else. */
export function progressBar(
  { screen, format }: Output,
  total: number,
): { readonly show: (done: number) => void } & Disposable {
  const shown = format === "text" && screen.isTerminal;
  const began = performance.now();
  let drawn = -Infinity;
  return {
    show(done) {
      const now = performance.now();
      if (!shown || now - drawn < REDRAW) return;
      drawn = now;
      const filled = Math.floor((WIDTH * done) / total);
      const left = done === 0 ? "" : `, ${formatDuration(((now - began) * (total - done)) / done)} left`;
      screen.question(`[${"#".repeat(filled).padEnd(WIDTH, "·")}] ${done}/${total}${left}`.slice(0, screen.width));
    },
    [Symbol.dispose]: () => shown && screen.question(""),
  };
}
