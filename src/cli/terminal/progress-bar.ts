import { formatDuration } from "../../../machines/domain/duration.ts";
import type { Output } from "../output.ts";

const WIDTH = 30;
const REDRAW = 100;

/** On the last line of a terminal, and nowhere else. */
export function progressBar(
  { screen, format }: Output,
  total: number,
  doneBefore = 0,
): { readonly show: (done: number) => void } & Disposable {
  const shown = format === "text" && screen.isTerminal;
  const began = performance.now();
  let drawn = -Infinity;
  let late: NodeJS.Timeout | undefined;
  function show(done: number): void {
    const now = performance.now();
    clearTimeout(late);
    if (!shown) return;
    // It may be long before the next, so the last of a burst is drawn all the same.
    if (now - drawn < REDRAW) return void (late = setTimeout(show, REDRAW, done));
    drawn = now;
    const filled = Math.floor((WIDTH * done) / total);
    const pace = (now - began) / (done - doneBefore);
    const left = done === doneBefore ? "" : `, ${formatDuration(pace * (total - done))} left`;
    screen.question(`[${"#".repeat(filled).padEnd(WIDTH, "·")}] ${done}/${total}${left}`.slice(0, screen.width));
  }
  return {
    show,
    [Symbol.dispose]() {
      clearTimeout(late);
      if (shown) screen.question("");
    },
  };
}
