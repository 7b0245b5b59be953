import type { Gate } from "../../workspaces/job-site.ts";
import { hostRefusal } from "../../workspaces/sandbox/explain.ts";
import type { LiveJob } from "../live/live-job.ts";
import { askGate } from "./ask-gate.ts";
import type { AskingServices } from "./asking.ts";

/** Beyond so many open questions, a program is only flooding the gate. */
const MAX_PENDING = 16;

/**
 * Puts the hosts that one sandbox does not list to the gate. A no lasts as long as the job, and a yes as long as the sandbox.
 * A job's check runs in many sandboxes, which share their yeses.
 */
export class HostGate implements Gate {
  readonly #services: AskingServices;
  readonly #asker: () => LiveJob;
  readonly #forCommand: boolean;
  readonly #closed = new AbortController();
  readonly #allowed: Set<string>;
  readonly #pending = new Map<string, Promise<boolean>>();
  readonly #refused = new WeakMap<LiveJob, Set<string>>();

  /** `forCommand` is set for the sandbox of a set-up or a check. */
  constructor(services: AskingServices, asker: () => LiveJob, forCommand: boolean, allowed = new Set<string>()) {
    [this.#services, this.#asker, this.#forCommand, this.#allowed] = [services, asker, forCommand, allowed];
  }

  /** Connections to one host share a question. */
  async ask(host: string): Promise<boolean> {
    const job = this.#asker();
    if (this.#allowed.has(host)) return true;
    if (this.#refused.get(job)?.has(host)) return false;
    if (!this.#pending.has(host) && this.#pending.size < MAX_PENDING)
      this.#pending.set(
        host,
        this.#put(job, host).finally(() => this.#pending.delete(host)),
      );
    return this.#pending.get(host) ?? false;
  }

  /** Tells the user once. */
  refuse(host: string, notice: string, job = this.#asker()): void {
    const refused = this.#refused.get(job) ?? new Set();
    if (!refused.has(host) && !this.#closed.signal.aborted) job.notice(notice);
    this.#refused.set(job, refused.add(host));
  }

  close(): void {
    this.#closed.abort();
  }

  async #put(job: LiveJob, host: string): Promise<boolean> {
    const who = this.#forCommand ? (job.verdict ? "its check" : "its set-up") : undefined;
    const title = `connect to ${host}${who ? ` for ${who}` : ""}, which the sandbox does not list`;
    const request = { kind: "fetch", host, title, command: null, paths: [], input: { host }, content: [] } as const;
    const options = { signal: this.#closed.signal, forCommand: this.#forCommand };
    const { answer } = await askGate(this.#services, job, request, options);
    if (answer === "allow") this.#allowed.add(host);
    if (answer === "deny") this.refuse(host, hostRefusal(host), job);
    return answer === "allow";
  }
}
