import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Caller } from "../jobs/caller.ts";

/** A result that its parent has seen needs no report. Call with the rows that an answer is about to carry. */
export function collect({ services, inside, command, mcp }: Caller, rows: readonly JobRow[]): void {
  const results = rows.filter(({ settled, collected }) => settled && !collected);
  // An agent can end its turn with a call still open. Its model never sees that answer.
  if (results.length === 0 || !inside?.job.actor.snapshot.matches("running")) return;
  const confirm = (): void =>
    services.interpreter.step(({ journal }) => {
      for (const { id, parent } of results) {
        const owner = services.jobs.get(parent ?? "");
        if (owner?.conversation !== inside.job.conversation) continue;
        journal.jobs.update(id, { collected: true });
        owner.actor.send({ type: "collected", result: id });
      }
    });
  // A program waits for its answers. A model's tool call can be left behind.
  if (command || mcp) inside.answers.add(confirm);
  else confirm();
}
