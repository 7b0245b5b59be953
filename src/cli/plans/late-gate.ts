import type { Event } from "../../../machines/domain/events.ts";
import { type Gate, GATE_EVENTS } from "../../api/gate.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { terminalGate, unattendedGate } from "../follow.ts";
import type { Invocation } from "../invocation.ts";
import { type Keyboard, openKeyboard } from "../terminal/keyboard.ts";

/** Answers for jobs that the daemon has started on this command's behalf, as `run` does for its own. */
export class LateGate implements Disposable {
  readonly #invocation: Invocation;
  readonly #orchestrator: Orchestrator;
  readonly #followed = new Map<string, AbortController>();
  #keyboard: Keyboard | undefined;
  #gate: Gate | undefined;

  constructor(invocation: Invocation, orchestrator: Orchestrator) {
    [this.#invocation, this.#orchestrator] = [invocation, orchestrator];
  }

  get isAsking(): boolean {
    return this.#keyboard !== undefined && this.#followed.size > 0;
  }

  /** The keyboard is taken only once there is something to ask. */
  see(event: Event): void {
    const [{ output }, orchestrator] = [this.#invocation, this.#orchestrator];
    if (!this.#gate) this.#keyboard = openKeyboard(output, this.#invocation.args[0] === "-");
    this.#gate ??= this.#keyboard ? terminalGate(orchestrator, this.#keyboard) : unattendedGate(orchestrator, output);
    this.#gate(event);
  }

  attendOnly(jobs: readonly string[]): void {
    for (const job of jobs.filter((id) => !this.#followed.has(id))) this.#attend(job).catch(() => {});
    for (const [job, following] of this.#followed) if (!jobs.includes(job)) following.abort();
  }

  /** What was answered before is not asked again, and an answer from elsewhere takes its question off the screen. */
  async #attend(job: string): Promise<void> {
    const following = new AbortController();
    const open = new Map<string, Event>();
    const idOf = (event: Event): string =>
      "approval" in event ? event.approval.id : "question" in event ? event.question.id : "";
    const read = (after: number, follow: boolean) =>
      this.#orchestrator.events(job, {
        after,
        follow,
        types: GATE_EVENTS as Event["type"][],
        signal: following.signal,
      });
    this.#followed.set(job, following);
    try {
      let after = 0;
      for await (const event of read(0, false)) {
        after = event.seq;
        if (!open.delete(idOf(event))) open.set(idOf(event), event);
      }
      for (const event of open.values()) this.see(event);
      for await (const event of read(after, true)) this.see(event);
    } finally {
      this.#followed.delete(job);
    }
  }

  [Symbol.dispose](): void {
    this.attendOnly([]);
    this.#keyboard?.close();
  }
}
