import { isDeepStrictEqual } from "node:util";
import type { Outcome } from "../../machines/domain/outcome.ts";
import type { OwnActivity, OwnTask } from "../../machines/domain/own-work.ts";
import type { Host, OwnWork } from "./adapter.ts";

const COMPLETED: Outcome = { status: "completed", stopReason: "end_turn" };

/** Follows what an agent does between prompts, and tells the host of each change. */
export class OwnWorkTracker {
  readonly #host: Pick<Host, "ownWork">;
  #tasks: readonly OwnTask[] = [];
  #prompted = false;
  #active = false;
  #mayWake = false;
  #turn: PromiseWithResolvers<Outcome> | undefined;
  /** Kept past the turn's end, which can come before its job has begun. */
  #latestTurn: Promise<Outcome> | undefined;
  #told: OwnWork = { tasks: [], activity: "none" };

  constructor(host: Pick<Host, "ownWork">) {
    this.#host = host;
  }

  get hasTasks(): boolean {
    return this.#tasks.length > 0;
  }

  get inOwnTurn(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether output that came now would begin a turn of the agent's own. */
  get isWaking(): boolean {
    return this.#active && !this.#prompted && !this.#turn;
  }

  /** `wakes` is for an agent that takes a turn when one of its tasks ends. */
  setTasks(tasks: readonly OwnTask[], { wakes = false } = {}): void {
    const ended = this.#tasks.some(({ id }) => !tasks.some((task) => task.id === id));
    this.#mayWake ||= wakes && ended && !this.#active;
    this.#tasks = tasks;
    this.#tell();
  }

  setActive(active: boolean): void {
    this.#active = active;
    this.#mayWake &&= !active;
    this.#tell();
  }

  /** What the agent puts out from now on is the prompt's. */
  beginPrompt(): void {
    [this.#prompted, this.#mayWake] = [true, false];
    this.endOwnTurn(COMPLETED);
  }

  /** Call before the prompt's promise resolves, so that its job knows what there is to wait for. */
  endPrompt(): void {
    this.#prompted = false;
    this.#tell();
  }

  beginOwnTurn(): void {
    this.#turn = Promise.withResolvers();
    this.#latestTurn = this.#turn.promise;
    this.#tell();
  }

  endOwnTurn(outcome: Outcome): void {
    this.#turn?.resolve(outcome);
    this.#turn = undefined;
    this.#tell();
  }

  followOwnTurn(): Promise<Outcome> {
    return this.#latestTurn ?? Promise.resolve(COMPLETED);
  }

  /** The process that ran the tasks has gone. */
  cutShort(): void {
    [this.#tasks, this.#active, this.#mayWake] = [[], false, false];
    this.#tell({ cutShort: true });
  }

  get #activity(): OwnActivity {
    if (this.#prompted) return "none";
    return this.#turn ? "turn" : this.#active ? "active" : this.#mayWake ? "mayWake" : "none";
  }

  #tell(how = {}): void {
    const work = { tasks: this.#tasks, activity: this.#activity };
    if (!isDeepStrictEqual(work, this.#told)) this.#host.ownWork({ ...(this.#told = work), ...how });
  }
}
