import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { tryLock } from "../../adapters/journal/lock.ts";
import type { AgentctlError } from "../../machines/domain/failure.ts";
import { trySync } from "./typed-failure.ts";

/** Holds the journal's lock until the scope closes. False if another supervisor has the lock. */
export const tryAcquireLock = Effect.fnUntraced(function* (
  file: string,
): Effect.fn.Return<boolean, AgentctlError, Scope.Scope> {
  const unlock = yield* trySync(() => tryLock(file));
  if (unlock) yield* Effect.addFinalizer(() => Effect.sync(unlock));
  return unlock !== undefined;
}, Effect.uninterruptible);
