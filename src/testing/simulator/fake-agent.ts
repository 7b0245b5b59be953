import type { Child, Launch, Turn } from "../../../adapters/agents/adapter.ts";
import { AgentctlError, type Failure } from "../../../machines/domain/failure.ts";
import { cancelled, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Clock } from "../../api/options.ts";
import type { Task } from "./ledger.ts";

/**
 * A `slow` agent needs a move of its own to start, to obey, to exit and to be swept. A `deaf` one yields only to the
 * sweep. A `unresumable` one cannot resume, and starting an `unasking` one inside a tree needs consent.
 */
export const TEMPERAMENTS = ["plain", "slow", "deaf", "unresumable", "unasking"] as const;
export type Temperament = (typeof TEMPERAMENTS)[number];

/** An agent in memory, which does what the story tells it to. */
export class FakeAgent implements Child {
  readonly #clock: Clock;
  readonly #onPrompt: (puppet: FakeAgent, turn: Turn) => void;
  readonly #death = Promise.withResolvers<Failure>();
  #opening: PromiseWithResolvers<{ canResume: boolean }> | undefined;
  #turn: PromiseWithResolvers<Outcome> | undefined;
  #dead = false;

  readonly launch: Launch;
  readonly pid = null;
  readonly died = this.#death.promise;
  /** What a slow one is yet to do. */
  readonly pending: (() => void)[] = [];
  /** The job whose prompt it was given last. */
  task: Task | undefined;
  toldToStop = false;
  swept = false;
  lastHeard = 0;

  constructor(launch: Launch, clock: Clock, onPrompt: (puppet: FakeAgent, turn: Turn) => void) {
    this.launch = launch;
    this.#clock = clock;
    this.#onPrompt = onPrompt;
  }

  get alive(): boolean {
    return !this.#dead;
  }

  get starting(): boolean {
    return this.alive && this.#opening !== undefined;
  }

  get inTurn(): boolean {
    return this.alive && this.#turn !== undefined;
  }

  finish(outcome: Outcome): void {
    this.#turn?.resolve(outcome);
    this.#turn = undefined;
  }

  die(): void {
    this.#dead = true;
    this.#opening?.reject(new AgentctlError("agent.exited", "It died as it started."));
    this.#death.resolve({ code: "agent.exited", message: "It died." });
  }

  open(): Promise<{ readonly canResume: boolean }> {
    const opening = (this.#opening = Promise.withResolvers());
    this.#inTime(() => {
      this.#opening = undefined;
      opening.resolve({ canResume: this.launch.agent !== "unresumable" });
    });
    return opening.promise;
  }

  diagnose(): undefined {}

  prompt(turn: Turn): Promise<Outcome> {
    const { promise } = (this.#turn = Promise.withResolvers());
    [this.task, this.toldToStop, this.lastHeard] = [undefined, false, this.#clock.now()];
    this.launch.host.saveSession("session");
    this.#onPrompt(this, turn);
    return promise;
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    return this.#clock.now() - this.lastHeard;
  }

  cancel(): void {
    const turn = this.#turn;
    this.#obey(() => turn === this.#turn && this.finish(cancelled("It obeyed.")));
  }

  async hangUp(): Promise<void> {
    this.#obey(() => this.die());
  }

  async terminate(): Promise<void> {
    this.#obey(() => this.die());
  }

  kill(): Promise<void> {
    this.die();
    this.pending.length = 0;
    return new Promise((resolve) =>
      this.#inTime(() => {
        this.swept = true;
        resolve();
      }),
    );
  }

  #obey(deed: () => void): void {
    this.toldToStop = true;
    if (this.launch.agent !== "deaf") this.#inTime(deed);
  }

  #inTime(deed: () => void): void {
    if (this.launch.agent === "slow") this.pending.push(deed);
    else deed();
  }
}
