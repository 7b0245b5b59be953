import type { Readable } from "node:stream";
import type { z } from "zod";
import { readLines } from "../wire/lines.ts";
import type { Host } from "./adapter.ts";

/** Reads an agent's events, one JSON object a line. Kinds that the schema lacks are skipped, and other noise is logged. */
export function readEvents<Event>(
  input: Readable,
  schema: z.ZodType<Event>,
  host: Host,
  onEvent: (event: Event) => void,
): Promise<unknown> {
  return readLines(input, (line) => {
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      return host.log("Skipped a line that is not JSON", { line });
    }
    const { data } = schema.safeParse(value);
    if (data !== undefined) onEvent(data);
  });
}
