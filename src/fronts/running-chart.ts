import {
  type Actor,
  type AnyStateMachine,
  createActor,
  type EventFromLogic,
  type InputFrom,
  type InspectionEvent,
  type SnapshotFrom,
} from "xstate";

/**
 * Runs a chart for a front, which has no journal and so needs none of the core's steps. As in the core, commands are
 * performed in order and only once their transition is complete, so `perform` may read the snapshot and send events.
 */
export class RunningChart<Chart extends AnyStateMachine, Command> {
  readonly #actor: Actor<AnyStateMachine>;
  readonly #perform: (command: Command) => void;
  readonly #commands: Command[] = [];
  #performing = false;

  constructor(chart: Chart, input: InputFrom<Chart>, perform: (command: Command) => void) {
    this.#perform = perform;
    const inspect = (seen: InspectionEvent): void => {
      if (seen.type === "@xstate.action" && seen.action.type === "command")
        this.#commands.push(seen.action.params as Command);
    };
    const clock = {
      setTimeout: (fire: () => void, delay: number) => setTimeout(() => this.#step(fire), delay),
      clearTimeout,
    };
    this.#actor = createActor(chart as AnyStateMachine, { input, clock, inspect });
  }

  get snapshot(): SnapshotFrom<Chart> {
    return this.#actor.getSnapshot() as SnapshotFrom<Chart>;
  }

  start(): void {
    this.#step(() => this.#actor.start());
  }

  /** A chart that has reached its final state ignores the event. */
  send(event: EventFromLogic<Chart>): void {
    if (this.#actor.getSnapshot().status === "active") this.#step(() => this.#actor.send(event));
  }

  #step(transition: () => void): void {
    transition();
    if (this.#performing) return;
    this.#performing = true;
    try {
      for (let command; (command = this.#commands.shift());) this.#perform(command);
    } finally {
      this.#performing = false;
    }
  }
}
