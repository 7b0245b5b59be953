import type { Host, Subagent } from "../../../adapters/agents/adapter.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Clock } from "../../api/options.ts";
import { FakeAgent } from "./fake-agent.ts";

const NO_LISTENERS = { onPrompt() {}, onOwnTurn() {} };

/** Runs inside another fake agent's process. It is as slow or as deaf as that one, and dies with it. */
export class FakeSubagent extends FakeAgent {
  readonly #process: FakeAgent;
  readonly #ending = Promise.withResolvers<Outcome>();
  #host: Host | undefined;

  constructor(parent: FakeAgent, number: number, clock: Clock) {
    super(parent.launch, number, clock, NO_LISTENERS);
    this.#process = parent.process;
    void this.#process.died.then((failure) => this.#end(failed(failure)));
  }

  override get process(): FakeAgent {
    return this.#process;
  }

  override get host(): Host {
    return this.#host!;
  }

  /** What its parent's adapter hands to the supervisor. */
  offer(title: string, onAttach: () => void): Subagent {
    return {
      title,
      prompt: title,
      ended: this.#ending.promise,
      attach: (host) => {
        if (!this.alive) return;
        this.#host = host;
        void this.beginTurn().then((outcome) => this.#end(outcome));
        onAttach();
      },
      quietFor: () => this.quietFor(),
      cancel: () => this.cancel(),
    };
  }

  override cancel(): void {
    if (!this.#host) this.#end(cancelled("It never began."));
    else if (this.alive) super.cancel();
  }

  #end(outcome: Outcome): void {
    this.die();
    [this.pending.length, this.swept] = [0, true];
    this.#ending.resolve(outcome);
  }
}
