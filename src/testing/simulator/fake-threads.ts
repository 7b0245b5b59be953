import type { Reading } from "../../core/schema/types.ts";
import type { CheckCall } from "../../core/threads/checks.ts";
import type { CheckLimits, Threads } from "../../core/threads/threads.ts";

/** A schema that names its job, so that a check and a repair prompt can be traced to that job. */
export const schemaFor = (job: string): Record<string, string> => ({ title: job });

export const jobNamedBySchemaIn = (text: string): string | undefined => /"title": ?"(\w+)"/.exec(text)?.[1];

/** Threads in which every schema is usable, and the check of a reply lasts until the story gives its verdict. */
export class FakeThreads {
  /** By the job's name. */
  readonly checks = new Map<string, (reading: Reading) => void>();

  readonly threads = {
    check: async ({ name, args: [schema] }: CheckCall, { signal }: CheckLimits) =>
      name === "validateReply" ? this.#awaitVerdict(jobNamedBySchemaIn(schema as string)!, signal) : undefined,
    async close() {},
  } as unknown as Threads;

  #awaitVerdict(job: string, signal: AbortSignal | undefined): Promise<Reading> {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => this.checks.delete(job));
    return new Promise((resolve) => this.checks.set(job, resolve));
  }
}
