import type { Socket } from "node:net";
import { LONGEST_TIMER } from "../api/deadline.ts";

const TICK = 250;

export interface SilenceWatch {
  /** When the watch begins, in milliseconds from now. */
  readonly after: number;
  /** For how long the other end may then send nothing. */
  readonly patience: number;
  /** Gives the other end something to answer. */
  readonly ping?: () => Promise<unknown>;
  readonly onSilent: () => void;
}

/**
 * Silence is counted in ticks and not by the clock. So when this process is itself suspended or busy, that counts as
 * one tick, and the answer that is waiting in the socket is read before the next.
 */
export function watchForSilence(socket: Socket, { after, patience, ping, onSilent }: SilenceWatch): Disposable {
  let [heard, silentFor, pinging] = [-1, 0, false];
  const answered = (): void => void (pinging = false);

  function tick(): void {
    silentFor = socket.bytesRead === heard ? silentFor + TICK : 0;
    heard = socket.bytesRead;
    if (silentFor >= patience) return onSilent();
    timer = setTimeout(tick, TICK).unref();
    if (pinging || !ping) return;
    pinging = true;
    ping().then(answered, answered);
  }

  let timer = setTimeout(tick, Math.min(Math.max(after, TICK), LONGEST_TIMER)).unref();
  return { [Symbol.dispose]: () => clearTimeout(timer) };
}
