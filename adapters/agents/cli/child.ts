import { type Failure, failureOf } from "../../../machines/domain/failure.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Adapter, Child, Launch, Turn } from "../adapter.ts";
import { UsageMeter, type Totals } from "../usage-meter.ts";
import { FORMATS } from "./formats.ts";
import { Run } from "./run.ts";

interface SavedSession {
  readonly id?: string;
  readonly totals: Totals;
}

export const cliAdapter: Adapter = (launch) => new OneShotChild(launch);

/** A process for each turn, continued by the agent's own resume flag. Between turns there is none. */
class OneShotChild implements Child {
  readonly #launch: Launch;
  readonly #meter: UsageMeter;
  readonly #death = Promise.withResolvers<Failure>();
  #saved: SavedSession | null;
  #run: Run | undefined;

  readonly died: Promise<Failure> = this.#death.promise;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#saved = launch.session as SavedSession | null;
    this.#meter = new UsageMeter(this.#saved?.totals);
  }

  get pid(): number | null {
    return this.#run?.process.pid ?? null;
  }

  async open(): Promise<{ readonly canResume: boolean }> {
    return { canResume: true };
  }

  diagnose(): undefined {}

  async prompt(turn: Turn): Promise<Outcome> {
    const { host, agent, format } = this.#launch;
    const resume = this.#saved?.id;
    if (this.#saved && resume === undefined)
      host.update({ type: "notice", text: `${agent} has no session to resume, so it sees this prompt alone.` });
    const save = (): void =>
      host.saveSession((this.#saved = { id: this.#run?.sessionId ?? resume, totals: this.#meter.totals }));
    save();
    this.#meter.newTurn();
    try {
      this.#run = new Run(this.#launch, FORMATS[format], turn, { resume, meter: this.#meter }, save);
      return await this.#run.outcome();
    } catch (error) {
      return failed(failureOf(error));
    } finally {
      this.#run = undefined;
    }
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    return this.#run?.quietFor ?? 0;
  }

  cancel(): void {
    void this.#run?.process.terminate();
  }

  dismiss(): void {
    if (this.#run) void this.#launch.host.reap(this.#run.process);
  }

  hangUp(): Promise<void> {
    return this.terminate();
  }

  async terminate(): Promise<void> {
    const child = this.#run?.process;
    await child?.terminate();
    void Promise.resolve(child?.exited).then(() =>
      this.#death.resolve({ code: "agent.exited", message: `${this.#launch.agent} was stopped.` }),
    );
  }

  async kill(): Promise<void> {
    if (this.#run) await this.#launch.host.reap(this.#run.process);
  }
}
