import type { z } from "zod";
import type { ParamFields } from "../fields.ts";
import type { Shape } from "../shape.ts";

/** Who may make a request, besides the user. Whoever is let in still sees only their own work. */
export interface Access {
  /** The holder of a named token for the HTTP API. */
  readonly tokens: boolean;
  /** An agent inside a tree, or else what the agent is told that it cannot do. */
  readonly agents: true | { readonly cannot: string };
}

export const ANYONE: Access = { tokens: true, agents: true };
export const USER_AND_AGENTS: Access = { tokens: false, agents: true };
export const onlyTheUserMay = (action: string): Access => ({ tokens: false, agents: { cannot: action } });

/** What only the caller's own process knows. */
export interface CallerSide {
  /** A path as the caller means it, made absolute. */
  path(given: string): string;
  /** For the agents that the caller starts. */
  environment(): Record<string, string | undefined>;
}

type Input<Params extends z.ZodRawShape> = z.input<z.ZodObject<Params, z.core.$strict>>;

/** A route of the HTTP API. It answers with the request's result. */
export interface RouteRow<Params extends z.ZodRawShape, Methods> {
  /** `GET /jobs/{id}`. */
  readonly at: string;
  readonly summary: string;
  /** The parameters that the body, or for GET the query, may set. No other is open to the route's callers. */
  readonly takes?: readonly (keyof Params & string)[];
  /** Fields of the body that are not the request's parameters as they stand. */
  readonly alsoTakes?: (fields: ParamFields) => z.ZodRawShape;
  /** The key under which the answer holds a result that is a list, or the items of a page. */
  readonly listAs?: string;
  /** In place of the request's result, where the method puts several of those together. */
  readonly answers?: Shape<unknown>;
  readonly status?: number;
  /** `input` has been checked, and is as it was sent. */
  serve(client: Methods, call: { readonly id: string; readonly input: Input<Params> }): Promise<unknown>;
}

export interface Row<Params extends z.ZodRawShape, Result, Methods> {
  /** A function, so that a client can load the table without loading zod. */
  readonly params: (fields: ParamFields) => Params;
  readonly result: Shape<Result>;
  readonly access: Access;
  /** The request's method on the Orchestrator and on the Effect service. A method that does more is in client.ts. */
  client?(call: (params: Input<Params>) => Promise<Result>, caller: CallerSide): Methods;
  readonly routes?: readonly RouteRow<NoInfer<Params>, NoInfer<Methods>>[];
}

export type AnyRow = Row<z.ZodRawShape, unknown, unknown>;

/** Only infers the row's types. */
export function request<Params extends z.ZodRawShape, Result, Methods = object>(
  row: Row<Params, Result, Methods>,
): Row<Params, Result, Methods> {
  return row;
}

type MethodsOf<Rows> = {
  [Name in keyof Rows]: Rows[Name] extends { client?(...args: never[]): infer Methods }
    ? (methods: Methods) => void
    : never;
}[keyof Rows] extends (methods: infer All) => void
  ? All
  : never;

export type AnyCall = (method: string, params: object) => Promise<unknown>;

/**
 * Returns a function that makes the methods of all these rows, for one caller.
 * Call this in the rows' own file, or the built declarations lose the methods' doc comments.
 */
export function methodsOf<Rows extends object>(rows: Rows): (call: AnyCall, caller: CallerSide) => MethodsOf<Rows> {
  return (call, caller) =>
    Object.assign(
      {},
      ...Object.entries(rows as Record<string, AnyRow>).map(([name, row]) =>
        row.client?.((params) => call(name, params), caller),
      ),
    ) as MethodsOf<Rows>;
}
