import { type Failure, failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Adapter, Child, Launch, Turn } from "../adapter.ts";
import { OwnWorkTracker } from "../own-work-tracker.ts";
import { urlServersFor } from "../url-servers.ts";
import { UsageMeter, type Totals } from "../usage-meter.ts";
import { FORMATS } from "./formats.ts";
import { Run } from "./run.ts";

interface SavedSession {
  readonly id?: string;
  readonly totals: Totals;
}

export const cliAdapter: Adapter = (launch) => new OneShotChild(launch);

/** A process for each turn, continued by the agent's own resume flag. Between turns there is none, unless it has work in the background. */
class OneShotChild implements Child {
  readonly #launch: Launch;
  readonly #meter: UsageMeter;
  readonly #death = Promise.withResolvers<Failure>();
  #saved: SavedSession | null;
  readonly #ownWork: OwnWorkTracker;
  #run: Run | undefined;
  #cancelled = false;

  readonly died: Promise<Failure> = this.#death.promise;

  constructor(launch: Launch) {
    this.#launch = { ...launch, urlServers: urlServersFor(launch, FORMATS[launch.format].takesUrlServers ?? {}) };
    this.#ownWork = new OwnWorkTracker(launch.host);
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
    this.#cancelled = false;
    // Two processes must not write one session, so a new prompt ends what the last one left running.
    if (this.#run) await Promise.all([this.#run.gone, host.reap(this.#run.process)]);
    if (this.#cancelled) return cancelled("The turn was stopped before its prompt.");
    const resume = this.#saved?.id;
    if (this.#saved && resume === undefined)
      host.update({ type: "notice", text: `${agent} has no session to resume, so it sees this prompt alone.` });
    const save = (): void =>
      host.saveSession((this.#saved = { id: this.#run?.sessionId ?? resume, totals: this.#meter.totals }));
    save();
    try {
      const context = { resume, meter: this.#meter, ownWork: this.#ownWork, onChange: save };
      const run = (this.#run = new Run(this.#launch, FORMATS[format], turn, context));
      void run.gone.then(() => this.#run === run && (this.#run = undefined));
      return await run.outcome;
    } catch (error) {
      return failed(failureOf(error));
    }
  }

  followOwnTurn(): Promise<Outcome> {
    return this.#ownWork.followOwnTurn();
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    return this.#run?.quietFor ?? 0;
  }

  cancel(): void {
    this.#cancelled = true;
    void this.#run?.process.terminate();
  }

  dismiss(): void {
    if (this.#run?.hasAnswered) void this.#launch.host.reap(this.#run.process);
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
