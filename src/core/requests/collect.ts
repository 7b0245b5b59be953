import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Caller } from "./caller.ts";

/** A result that its parent has seen needs no report. */
export function collect({ supervisor, inside }: Caller, rows: readonly JobRow[]): void {
  // An agent can end its turn with a call still open. Its model never sees that answer.
  if (!inside?.job.actor.snapshot.matches("running")) return;
  supervisor.interpreter.step(() => {
    for (const { id, parent, settled, collected } of rows) {
      const owner = supervisor.jobs.get(parent ?? "");
      if (!settled || collected || owner?.conversation !== inside.job.conversation) continue;
      supervisor.journal.jobs.update(id, { collected: true });
      owner.actor.send({ type: "collected", result: id });
    }
  });
}
