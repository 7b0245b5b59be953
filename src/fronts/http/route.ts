import type { z } from "zod";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Shape } from "../../api/shape.ts";

export const API = "/api/v1";

export interface Call<Input> {
  readonly agents: Orchestrator;
  /** The `{id}` in the path. */
  readonly id: string;
  /** The body, or for GET the query. */
  readonly input: Input;
  /** The same as it was sent, for the core to read durations and amounts itself. */
  readonly body: unknown;
  readonly lastEventId: string | undefined;
  /** Fires when the client has gone. */
  readonly signal: AbortSignal;
}

export interface Route<Input = unknown> {
  readonly method: string;
  readonly path: string;
  readonly summary: string;
  readonly input?: z.ZodType<Input>;
  /** The shape of the JSON, or the media type of a stream of text. */
  readonly output: Shape<unknown> | string;
  readonly status?: number;
  /** The route needs no token. */
  readonly open?: boolean;
  serve(call: Call<Input>): unknown;
}

export function route<Input>(
  line: string,
  summary: string,
  rest: Omit<Route<Input>, "method" | "path" | "summary">,
): Route {
  const [method, path] = line.split(" ") as [string, string];
  return { method, path, summary, ...rest } as Route;
}
