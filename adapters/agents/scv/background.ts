import type { OwnTask } from "../../../machines/domain/own-work.ts";
import type { ScvEvent } from "./events.ts";

/** The jobs that an SCV runs on its own. One lasts from the call that starts it until the turn that reports it has ended. */
export class Background {
  readonly #titles = new Map<string, string>();
  /** The turns that the server has started, by request id, each with the jobs that it reports. */
  readonly #turns = new Map<string, readonly string[]>();

  get tasks(): OwnTask[] {
    return [...this.#titles].map(([id, title]) => ({ id, title }));
  }

  note(event: ScvEvent): void {
    switch (event.type) {
      case "tool.completed":
        return event.jobs.forEach(({ job, status, task }) =>
          status === "running" ? this.#titles.set(job, task || `its job ${job}`) : this.#titles.delete(job),
        );
      case "background.reported":
        return event.reports.forEach(({ job }) => this.#titles.delete(job));
      case "turn.started":
        if (event.origin) this.#turns.set(event.request_id, event.origin.jobs);
        return;
      case "turn.completed":
      case "turn.cancelled":
      case "turn.failed":
        if (!willBeRetried(event)) for (const job of this.#turns.get(event.request_id) ?? []) this.#titles.delete(job);
        return void this.#turns.delete(event.request_id);
      default:
        return;
    }
  }
}

/** Another report will follow. */
export const willBeRetried = (event: ScvEvent): boolean =>
  event.type === "turn.failed" && event.origin?.retry_seconds != null;
