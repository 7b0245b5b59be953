import { failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Host, Subagent } from "../adapter.ts";
import type { TurnOutput } from "./turn-output.ts";

export interface SubagentState {
  readonly stopReason?: string | null;
  readonly error?: string | null;
}

export interface SubagentRunOptions {
  readonly title: string;
  readonly outputTo: (host: Host) => TurnOutput;
  readonly sendCancel: () => void;
  /** Ends what a cancel has left running. */
  readonly sweep: () => Promise<void>;
}

/** A subagent's session, from when it is said to run until it is idle. What comes before its job has begun is held. */
export class SubagentRun {
  readonly #options: SubagentRunOptions;
  readonly #ending = Promise.withResolvers<Outcome>();
  readonly #held: ((output: TurnOutput | undefined) => void)[] = [];
  #state: "announced" | "admitting" | "attached" | "refused" = "announced";
  #cancelled = false;

  output: TurnOutput | undefined;
  host: Host | undefined;
  prompt: string | undefined;
  over = false;

  constructor(options: SubagentRunOptions) {
    this.#options = options;
  }

  /** Asks for the subagent's job, once. Without a parent's host there is none to be had. */
  admit(parent: Host | undefined): void {
    if (this.#state !== "announced") return;
    this.#state = "admitting";
    if (!parent) return this.#refuse();
    const { title, outputTo } = this.#options;
    const subagent: Subagent = {
      title,
      prompt: this.prompt || title,
      ended: this.#ending.promise,
      attach: (host) => {
        if (this.#state === "refused") return;
        [this.#state, this.host, this.output] = ["attached", host, outputTo(host)];
        this.#release();
      },
      quietFor: () => this.output?.quietFor ?? 0,
      cancel: () => this.cancel(),
    };
    parent.subagent(subagent).catch((error: unknown) => {
      parent.update({ type: "notice", text: `The subagent "${title}" was stopped: ${failureOf(error).message}` });
      this.#refuse();
    });
  }

  /** In order. The output is undefined for a subagent that has no job. */
  withOutput(use: (output: TurnOutput | undefined) => void): void {
    if (this.#state === "attached" || this.#state === "refused") use(this.output);
    else this.#held.push(use);
  }

  cancel(): void {
    if (!this.over) {
      this.#cancelled = true;
      if (this.output) this.output.cancelled = true;
      this.#options.sendCancel();
    }
    if (this.#state !== "attached") this.#refuse({ cancel: false });
  }

  /** Codex takes a cancel only once it has said that it can. */
  repeatCancel(): void {
    if (this.#cancelled) this.cancel();
  }

  end({ stopReason, error }: SubagentState): void {
    this.over = true;
    this.withOutput((output) => {
      const reason = this.#cancelled ? "cancelled" : (stopReason ?? "end_turn");
      const outcome = output?.outcome(reason, error ?? undefined) ?? cancelled("The subagent was stopped.");
      if (output && reason === "cancelled") output.cancelled = true;
      output?.end();
      const swept = reason === "cancelled" ? this.#options.sweep() : Promise.resolve();
      const byItsAgent = reason === "cancelled" && outcome.error?.code === "agent.stopped_early";
      const final = byItsAgent ? cancelled("The subagent was stopped.") : outcome;
      swept.then(
        () => this.#ending.resolve(final),
        (cause: unknown) => this.#ending.resolve(failed(failureOf(cause))),
      );
    });
  }

  /** The process that it ran in has gone. */
  abandon(outcome: Outcome): void {
    this.over = true;
    this.withOutput(() => this.#ending.resolve(outcome));
  }

  #refuse({ cancel = true } = {}): void {
    this.#state = "refused";
    if (cancel) this.cancel();
    this.#release();
  }

  #release(): void {
    for (const use of this.#held.splice(0)) use(this.output);
  }
}
