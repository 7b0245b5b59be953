import type { Child, Host, Launch, Turn } from "../../../adapters/agents/adapter.ts";
import { OwnWorkTracker } from "../../../adapters/agents/own-work-tracker.ts";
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

export interface AgentListeners {
  readonly onPrompt: (agent: FakeAgent, turn: Turn) => void;
  /** A job has taken up the turn that the agent began by itself. */
  readonly onOwnTurn: (agent: FakeAgent) => void;
}

/** An agent in memory, which does what the story tells it to. */
export class FakeAgent implements Child {
  readonly #clock: Clock;
  readonly #listeners: AgentListeners;
  readonly #death = Promise.withResolvers<Failure>();
  #opening: PromiseWithResolvers<{ canResume: boolean }> | undefined;
  #turn: PromiseWithResolvers<Outcome> | undefined;
  #followed = false;
  #toldTo: "stop its turn" | "exit" | undefined;
  #dead = false;

  readonly launch: Launch;
  /** Its place in the order of starts, from 1. */
  readonly number: number;
  readonly pid = null;
  readonly ownWork: OwnWorkTracker;
  readonly died = this.#death.promise;
  /** What a slow agent is yet to do. */
  readonly pending: (() => void)[] = [];
  /** The job whose prompt the agent was given last. */
  job: ModelJob | undefined;
  swept = false;
  lastHeard = 0;
  /** The method of its adapter that has a defect. */
  throwsIn: BreakableMethod | "open" | undefined;
  thrown: Defect | undefined;

  constructor(launch: Launch, number: number, clock: Clock, listeners: AgentListeners) {
    this.launch = launch;
    this.number = number;
    this.#clock = clock;
    this.#listeners = listeners;
    this.ownWork = new OwnWorkTracker(launch.host);
  }

  get host(): Host {
    return this.launch.host;
  }

  /** The agent whose process this one runs in. For any but a subagent that is itself. */
  get process(): FakeAgent {
    return this;
  }

  get isSubagent(): boolean {
    return this.process !== this;
  }

  get alive(): boolean {
    return !this.#dead;
  }

  get starting(): boolean {
    return this.alive && this.#opening !== undefined;
  }

  get inTurn(): boolean {
    return this.alive && (this.#turn !== undefined || (this.#followed && this.ownWork.inOwnTurn));
  }

  get toldToStop(): boolean {
    return this.#toldTo !== undefined;
  }

  wake(): void {
    this.#followed = false;
    if (this.#toldTo === "stop its turn") this.#toldTo = undefined;
    this.ownWork.setActive(true);
    this.ownWork.beginOwnTurn();
  }

  finish(outcome: Outcome): void {
    this.ownWork.setActive(false);
    if (this.#turn) this.ownWork.endPrompt();
    else this.ownWork.endOwnTurn(outcome);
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
    const promise = this.beginTurn();
    [this.job, this.#toldTo] = [undefined, undefined];
    this.ownWork.beginPrompt();
    this.host.saveSession("session");
    this.#listeners.onPrompt(this, turn);
    return promise;
  }

  followOwnTurn(): Promise<Outcome> {
    [this.job, this.#followed, this.lastHeard] = [undefined, true, this.#clock.now()];
    this.#listeners.onOwnTurn(this);
    return this.ownWork.followOwnTurn();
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
    this.#toldTo ??= "stop its turn";
    this.#obey(() => turn === this.#turn && this.finish(cancelled("It obeyed.")));
  }

  async hangUp(): Promise<void> {
    this.#throwIfBroken("hangUp");
    this.#toldTo = "exit";
    this.#obey(() => this.die());
  }

  async terminate(): Promise<void> {
    this.#throwIfBroken("terminate");
    this.#toldTo = "exit";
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

  protected beginTurn(): Promise<Outcome> {
    this.lastHeard = this.#clock.now();
    return (this.#turn = Promise.withResolvers()).promise;
  }

  #throwIfBroken(method: FakeAgent["throwsIn"]): void {
    if (this.throwsIn === method) throw (this.thrown = new Defect(`the adapter of child ${this.number}.`));
  }

  #obey(action: () => void): void {
    if (this.launch.agent !== "deaf") this.#inTime(action);
  }

  #inTime(action: () => void): void {
    if (this.launch.agent === "slow") this.pending.push(action);
    else action();
  }
}
