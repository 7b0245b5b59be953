import type { Failure } from "./failure.ts";

/** The interpreter stamps every event with the time, which keeps the charts free of clocks. */
export type Stamped<Event> = Event & { readonly at: number };

/** The one command that the interpreter knows itself: it turns the event down before anything has changed. */
export interface Refusal {
  readonly type: "refuse";
  readonly failure: Failure;
}

/**
 * A chart has a single action, `command`, whose params say what the interpreter is to do.
 * With an action per command, XState could not narrow the params by type.
 */
export function commandOf<Command>(): (args: unknown, params: Command) => void {
  return () => {};
}
