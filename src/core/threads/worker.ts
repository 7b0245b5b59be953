import { type ComputationCall, COMPUTATIONS } from "./computations.ts";
import type { WorkingFlag } from "./deadline.ts";
import type { Query } from "./queries.ts";

export async function read({ file, query }: { readonly file: string; readonly query: Query }): Promise<unknown> {
  const { Journal } = await import("../../../adapters/journal/journal.ts");
  const { runQuery } = await import("./queries.ts");
  const journal = new Journal(file, { readOnly: true });
  try {
    return runQuery(journal, query);
  } finally {
    journal.close();
  }
}

export async function compute({
  name,
  args,
  working,
}: ComputationCall & { readonly working: WorkingFlag }): Promise<unknown> {
  const run = (await COMPUTATIONS[name]()) as (...args: unknown[]) => unknown;
  Atomics.store(working, 0, 1);
  try {
    return run(...args);
  } finally {
    Atomics.store(working, 0, 0);
  }
}
