import type { Child, Launch, Turn } from "../../../adapters/agents/adapter.ts";
import { AgentctlError, type Failure } from "../../../machines/domain/failure.ts";
import { cancelled, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Clock } from "../../api/options.ts";
import { Defect } from "./faults.ts";
import type { ModelJob } from "./model.ts";

/**
 * A `slow` agent needs a move of its own to start, to obey, to exit and to be swept. A `deaf` one yields only to the
 * sweep. An `unresumable` one cannot resume, and starting an `unasking` one inside a tree needs consent.
 */
export const BEHAVIOURS = ["plain", "slow", "deaf", "unresumable", "unasking"] as const;
export type Behaviour = (typeof BEHAVIOURS)[number];

export const BREAKABLE_METHODS = ["prompt", "cancel", "hangUp", "terminate", "kill", "quietFor", "diagnose"] as const;
export type BreakableMethod = (typeof BREAKABLE_METHODS)[number];

/** An agent in memory, which does what the story tells it to. */
export class FakeAgent implements Child {
  readonly #clock: Clock;
  readonly #onPrompt: (agent: FakeAgent, turn: Turn) => void;
  readonly #death = Promise.withResolvers<Failure>();
  #opening: PromiseWithResolvers<{ canResume: boolean }> | undefined;
  #turn: PromiseWithResolvers<Outcome> | undefined;
  #dead = false;

  readonly launch: Launch;
  /** Its place in the order of starts, from 1. */
  readonly number: number;
  readonly pid = null;
  readonly died = this.#death.promise;
  /** What a slow agent is yet to do. */
  readonly pending: (() => void)[] = [];
  /** The job whose prompt the agent was given last. */
  job: ModelJob | undefined;
  toldToStop = false;
  swept = false;
  lastHeard = 0;
  /** The method of its adapter that has a defect. */
  throwsIn: BreakableMethod | "open" | undefined;
  thrown: Defect | undefined;

  constructor(launch: Launch, number: number, clock: Clock, onPrompt: (agent: FakeAgent, turn: Turn) => void) {
    this.launch = launch;
    this.number = number;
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
    this.#throwIfBroken("open");
    const opening = (this.#opening = Promise.withResolvers());
    this.#inTime(() => {
      this.#opening = undefined;
      opening.resolve({ canResume: this.launch.agent !== "unresumable" });
    });
    return opening.promise;
  }

  diagnose(): undefined {
    this.#throwIfBroken("diagnose");
  }

  prompt(turn: Turn): Promise<Outcome> {
    this.#throwIfBroken("prompt");
    const { promise } = (this.#turn = Promise.withResolvers());
    [this.job, this.toldToStop, this.lastHeard] = [undefined, false, this.#clock.now()];
    this.launch.host.saveSession("session");
    this.#onPrompt(this, turn);
    return promise;
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    this.#throwIfBroken("quietFor");
    return this.#clock.now() - this.lastHeard;
  }

  cancel(): void {
    this.#throwIfBroken("cancel");
    const turn = this.#turn;
    this.#obey(() => turn === this.#turn && this.finish(cancelled("It obeyed.")));
  }

  async hangUp(): Promise<void> {
    this.#throwIfBroken("hangUp");
    this.#obey(() => this.die());
  }

  async terminate(): Promise<void> {
    this.#throwIfBroken("terminate");
    this.#obey(() => this.die());
  }

  kill(): Promise<void> {
    this.die();
    this.pending.length = 0;
    // The supervisor reaps an adapter's processes itself if the adapter cannot.
    this.swept = this.throwsIn === "kill";
    this.#throwIfBroken("kill");
    return new Promise((resolve) =>
      this.#inTime(() => {
        this.swept = true;
        resolve();
      }),
    );
  }

  #throwIfBroken(method: FakeAgent["throwsIn"]): void {
    if (this.throwsIn === method) throw (this.thrown = new Defect(`the adapter of child ${this.number}.`));
  }

  #obey(action: () => void): void {
    this.toldToStop = true;
    if (this.launch.agent !== "deaf") this.#inTime(action);
  }

  #inTime(action: () => void): void {
    if (this.launch.agent === "slow") this.pending.push(action);
    else action();
  }
}
