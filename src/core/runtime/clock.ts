import * as EffectClock from "effect/Clock";
import * as Context from "effect/Context";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import type { Clock } from "../../api/options.ts";
import { RunningClock } from "./running-clock.ts";

/** Stops the charts' time until the returned function is called. A clock that its owner moves has no need of it. */
export const HoldClock = Context.Reference<() => () => void>("agentctl/HoldClock", {
  defaultValue: () => () => () => {},
});

const nanos = (millis: number): bigint => BigInt(Math.round(millis * 1e6));

function effectClock(clock: Clock, wallTime: () => number): EffectClock.Clock {
  const wallNanos = (): bigint => nanos(wallTime());
  const monotonicNanos = (): bigint => nanos(clock.now());
  return {
    currentTimeMillisUnsafe: wallTime,
    currentTimeMillis: Effect.sync(wallTime),
    currentTimeNanosUnsafe: wallNanos,
    currentTimeNanos: Effect.sync(wallNanos),
    monotonicTimeNanosUnsafe: monotonicNanos,
    monotonicTimeNanos: Effect.sync(monotonicNanos),
    sleep: (duration) =>
      Effect.callback<void>((resume) =>
        Effect.sync(clock.after(Duration.toMillis(duration), () => resume(Effect.void))),
      ),
  };
}

/**
 * Runs an effect, and so every timer of every machine, on the given clock, or else on the time for which this process
 * has been running. `wallTime` dates what is stored, and decides nothing.
 */
export function onClock<A, E, R>(
  effect: Effect.Effect<A, E, R>,
  clock: Clock | undefined,
  wallTime = (): number => (clock ?? Date).now(),
): Effect.Effect<A, E, R> {
  if (clock) return Effect.provideService(effect, EffectClock.Clock, effectClock(clock, wallTime));
  const running = new RunningClock();
  return Effect.provideService(onClock(effect, running, wallTime), HoldClock, () => running.hold());
}
