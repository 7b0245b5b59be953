import type { ScvEvent } from "./events.ts";

/** Counts what an SCV does on its own. A job is work from the call that starts it until the turn that reports it has ended. */
export class Background {
  readonly #jobs = new Set<string>();
  /** The turns that the server has started, by request id, each with the jobs that it reports. */
  readonly #turns = new Map<string, string[]>();

  get count(): number {
    return this.#turns.values().reduce((sum, jobs) => sum + Math.max(1, jobs.length), this.#jobs.size);
  }

  note(event: ScvEvent): void {
    switch (event.type) {
      case "tool.completed":
        return event.jobs.forEach(({ job, status }) =>
          status === "running" ? this.#jobs.add(job) : this.#jobs.delete(job),
        );
      case "background.reported":
        return event.reports.forEach(({ job }) => this.#jobs.delete(job));
      case "turn.started":
        if (!event.origin) return;
        this.#turns.set(event.request_id, event.origin.jobs);
        return event.origin.jobs.forEach((job) => this.#jobs.delete(job));
      case "turn.completed":
      case "turn.cancelled":
      case "turn.failed":
        // Another report will follow.
        if (event.type === "turn.failed" && event.origin?.retry_seconds != null)
          for (const job of this.#turns.get(event.request_id) ?? []) this.#jobs.add(job);
        this.#turns.delete(event.request_id);
        return;
      default:
        return;
    }
  }
}
