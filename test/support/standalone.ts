import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as ManagedRuntime from "effect/ManagedRuntime";
import * as Scope from "effect/Scope";
import * as TestClock from "effect/testing/TestClock";
import { Interpreter } from "../../src/core/runtime/interpreter.ts";

/** An interpreter without a journal, as the daemon and the worker have, on a clock that moves only when told. */
export async function standalone() {
  const runtime = ManagedRuntime.make(TestClock.layer({ warningDelay: "1 hour" }));
  const scope = Scope.makeUnsafe();
  const faults = [];
  const make = Interpreter.standalone((fault) => void faults.push(fault));
  return {
    interpreter: await runtime.runPromise(Scope.provide(make, scope)),
    advance: (millis) => runtime.runPromise(TestClock.adjust(millis)),
    async [Symbol.asyncDispose]() {
      await Effect.runPromise(Scope.close(scope, Exit.void));
      await runtime.dispose();
      if (faults.length > 0) throw faults[0];
    },
  };
}
