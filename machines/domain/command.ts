import type { Failure } from "./failure.ts";

/** The interpreter stamps every event with monotonic milliseconds, which keeps the charts free of clocks. */
export type Stamped<Event> = Event & { readonly at: number };

/** Turns the event down. An actor's `throwIfRefused` finds this command before anything has changed. */
export interface Refusal {
  readonly type: "refuse";
  readonly failure: Failure;
}

/** Ends the operations that commands of this type began, and drops their answers. */
export interface Interruption<Type extends string = string> {
  readonly type: "interrupt";
  readonly operation: Type;
}

/** Is answered with one `interrupted` event, once all that the chart has interrupted has cleaned up. */
export interface InterruptionWait {
  readonly type: "awaitInterruptions";
}

/** The commands that the interpreter performs itself. */
export type ForInterpreter = Interruption | InterruptionWait;

/**
 * A chart has a single action, `command`, whose params say what the interpreter is to do.
 * With an action per command, XState could not narrow the params by type.
 */
export function commandOf<Command>(): (args: unknown, params: Command) => void {
  return () => {};
}
