import * as EffectClock from "effect/Clock";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import type { Clock } from "../api/options.ts";

/** Runs an effect, and so every timer of every machine, on this clock in place of the system's. */
export function onClock<A, E, R>(effect: Effect.Effect<A, E, R>, clock: Clock | undefined): Effect.Effect<A, E, R> {
  if (!clock) return effect;
  const millis = (): number => clock.now();
  const nanos = (): bigint => BigInt(Math.round(clock.now())) * 1_000_000n;
  return Effect.provideService(effect, EffectClock.Clock, {
    currentTimeMillisUnsafe: millis,
    currentTimeMillis: Effect.sync(millis),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep: (duration) =>
      Effect.callback<void>((resume) =>
        Effect.sync(clock.after(Duration.toMillis(duration), () => resume(Effect.void))),
      ),
  });
}
