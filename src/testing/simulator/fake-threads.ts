import type { Reading } from "../../core/schema/types.ts";
import type { ComputationCall } from "../../core/threads/computations.ts";
import type { ComputationLimits, Threads } from "../../core/threads/threads.ts";

/** A schema that names its job, so that an inspection and a repair prompt can be traced to that job. */
export const schemaFor = (job: string): Record<string, string> => ({ title: job });

export const jobNamedBySchemaIn = (text: string): string | undefined => /"title": ?"(\w+)"/.exec(text)?.[1];

/** A reviewer that has said this blocks the work. */
export const OBJECTION = "I object";

const reviewIn = (reply: string): Reading => ({
  value: { findings: reply.includes(OBJECTION) ? [{ severity: "blocking", text: OBJECTION }] : [] },
});

/** Threads in which every schema is usable, and the inspection of a reply lasts until the story gives its verdict. */
export class FakeThreads {
  /** By the job's name. */
  readonly computations = new Map<string, (reading: Reading) => void>();

  readonly threads = {
    compute: async ({ name, args: [schema, reply] }: ComputationCall, { signal }: ComputationLimits) => {
      if (name !== "validateReply") return undefined;
      const job = jobNamedBySchemaIn(schema as string);
      return job === undefined ? reviewIn(reply as string) : this.#awaitVerdict(job, signal);
    },
    async close() {},
  } as unknown as Threads;

  #awaitVerdict(job: string, signal: AbortSignal | undefined): Promise<Reading> {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => this.computations.delete(job));
    return new Promise((resolve) => this.computations.set(job, resolve));
  }
}
