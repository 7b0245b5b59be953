import * as Effect from "effect/Effect";
import { type LinkCommand, type LinkEvent, linkMachine } from "../../../machines/link.ts";
import type { Actor, Task } from "../interpreter.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

/** Carries out what the link's chart decides. */
export class LiveLink {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  #retry = (): void => {};
  #reason = "";
  readonly actor: Actor<typeof linkMachine, LinkEvent>;
  /** Counts failures, so that a caller can tell a new one from one before its request. */
  failures = 0;

  constructor(supervisor: Supervisor, job: LiveJob) {
    this.#supervisor = supervisor;
    this.#job = job;
    this.actor = supervisor.interpreter.spawn(linkMachine, {
      input: {},
      parent: job.actor.scope,
      perform: (command: LinkCommand, event: LinkEvent) => this.#perform(command, event),
    });
  }

  /** Why its host counts as away, if it does. */
  get outage(): string | null {
    return this.actor.snapshot.matches("away") ? this.#reason : null;
  }

  /** Resolves when it is time to try again. */
  failed(reason: string): Promise<void> {
    return new Promise((resolve) =>
      this.#supervisor.interpreter.step(() => {
        [this.#retry, this.#reason] = [resolve, this.#supervisor.secrets.hide(reason)];
        this.failures++;
        this.actor.send({ type: "failed" });
        this.#tellWatchers();
      }),
    );
  }

  #tellWatchers(): void {
    this.#supervisor.changes.touch(this.#job.audience);
    this.#supervisor.review(this.#job.conversation);
  }

  #perform({ type }: LinkCommand, event: LinkEvent): Task<never> | void {
    if (type === "retry") return Effect.sync(this.#retry);
    const job = this.#job;
    for (const ancestor of job.lineage) ancestor.actor.send({ type: type === "lose" ? "hold" : "release" });
    this.#tellWatchers();
    if (type === "lose")
      job.notice(`${job.settings.remote} cannot be reached (${this.#reason}). agentctl keeps trying.`);
    else if (event.type === "reached") job.notice(`${job.settings.remote} answers again.`);
  }
}

/** Returns a test of whether the host of one of these jobs is away, and has failed since this call. */
export function watchOutages({ jobs }: Supervisor, ids: readonly string[]): (id: string) => boolean {
  const before = new Map(ids.map((id) => [id, jobs.get(id)?.link?.failures ?? 0]));
  return (id) => {
    const link = jobs.get(id)?.link;
    return link?.outage != null && link.failures > (before.get(id) ?? 0);
  };
}
